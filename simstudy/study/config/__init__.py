"""From files, overrides and plain objects to the scenarios of a study."""
