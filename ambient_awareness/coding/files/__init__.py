"""Changes to files, as one conversation hears of them."""
