"""The page to label in. One script serves both `server` and, in notebooks, `widget`."""
