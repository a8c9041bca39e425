"""Sources, one to a file or folder. Each imports its library when it is first polled."""
