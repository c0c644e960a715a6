"""Medical knowledge as tables: measurements, their units, and the ratios made from them."""
