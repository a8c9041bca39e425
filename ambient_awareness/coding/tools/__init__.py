"""What a tool's input says that the tool does. Nothing is run or expanded to find out."""
