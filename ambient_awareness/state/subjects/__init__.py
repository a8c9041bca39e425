"""One module for each subject: its fields of `State`, and how it folds its events."""
