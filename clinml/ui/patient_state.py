"""What is typed into the screening form. It is never stored."""

from dataclasses import dataclass


@dataclass
class PatientState:
    pass
