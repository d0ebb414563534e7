__version__ = "0+checkout"  # `make wheel` writes the program's version here
