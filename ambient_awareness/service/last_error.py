"""What a hook or the daemon says of the error that ends it."""


def described(error: BaseException) -> str:
    """Masked. Masking is loaded only now, and if that fails too, the class has to do."""
    try:
        from ambient_awareness.events.masking import safe_text

        return f"{type(error).__name__}: {safe_text(str(error))}"
    except BaseException:
        return type(error).__name__
