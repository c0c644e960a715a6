"""What a study shows. Each piece of evidence is a table or a JSON value; clinml.reporting draws it."""
