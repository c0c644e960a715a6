"""Figures, sentences and documents. Each is defined once, for the screen, HTML, PDF and Excel alike."""
