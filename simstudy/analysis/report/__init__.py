"""What a study hands to its reader: the terminal's tables, exported tables and the page."""
