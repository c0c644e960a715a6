"""Reading the files of earlier formats. Nothing else knows their names and fields."""
