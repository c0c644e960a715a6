"""What several pages draw."""

from typing import TYPE_CHECKING

from clinml.base.exports import on_first_use

if TYPE_CHECKING:
    from .bound import WORKSPACE, act, begin_drawing, bind, one_of, required, some_of
    from .clarification import answered, ask, ask_first, or_questions
    from .event_form import ask_event
    from .exhibits import (
        download,
        draw,
        file_stem,
        fold_notes,
        panel,
        sheet,
        show,
        show_findings,
        show_key_figures,
        tabs,
        warn,
    )
    from .mapping import mapping_form
    from .sampling_form import ask_how_chosen, ask_prevalence, ask_site
    from .text import answer, bullets, literal, run_script, say, verdict
    from .threshold_form import choose_threshold
    from .uploads import new_patients, reading_panel, uploader
    from .waiting import computed, on_request, watch
else:
    __getattr__, __dir__, __all__ = on_first_use(__name__, __file__)
