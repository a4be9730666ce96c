"""The console writes moments as the pages do, with their zone."""

DATETIME_FORMAT = "j M Y, H:i e"
