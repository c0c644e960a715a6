"""Which rows belong to one patient, so that no split parts them."""

from clinml.data.identity.groups import group_rows
from clinml.data.identity.id_column import find_id
from clinml.data.identity.persons import Identity, choose_id, count_patients, id_keys, identify
from clinml.data.identity.signs import is_row_number, looks_like_codes, named_as_id
from clinml.data.identity.visits import possible_stems

__all__ = [
    "Identity",
    "choose_id",
    "count_patients",
    "find_id",
    "group_rows",
    "id_keys",
    "identify",
    "is_row_number",
    "looks_like_codes",
    "named_as_id",
    "possible_stems",
]
