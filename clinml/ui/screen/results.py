"""What the Screen page shows of many screened patients, wherever they came from: a work list, and every result."""

import io
from collections.abc import Callable
from functools import partial
from typing import IO, Any

import streamlit as st

from clinml.base import DataError, listing
from clinml.reporting.exhibits import patient
from clinml.reporting.exhibits import work_list as exhibits
from clinml.screening import DISCLAIMER, MOST_LISTED, Screened, ScreeningModel, WorkList, fits_excel, work_list
from clinml.ui.actions import models
from clinml.ui.state import Workspace
from clinml.ui.widgets import (
    act,
    answer,
    bind,
    computed,
    download,
    file_stem,
    literal,
    panel,
    say,
    sheet,
    show_findings,
    uploader,
)

_PREVIEW = 500  # rows


def screened_patients(space: Workspace, model: ScreeningModel, screened: Screened, top: Any) -> None:
    """``top`` is a container above the file's own fields."""
    with top:
        answer(screened.summary)
    st.caption(literal(f"{patient.in_use(model)} {DISCLAIMER}"))
    show_findings([*screened.findings, *model.evidence.findings])
    st.subheader("Who to see first")
    _list_settings(space, screened)
    with st.container():
        if work := _work_list(space, model, screened):
            _show_list(work)
    st.subheader("Every patient")
    with st.container(horizontal=True):
        _offer_files("Results", f"screened-{file_stem(model)}", screened)
    _preview(screened)


def _list_settings(space: Workspace, screened: Screened) -> None:
    wanted = space.work_list
    with st.container(horizontal=True, vertical_alignment="bottom"):
        top = bind("list-top", wanted.top, lambda new: models.set_work_list(space, top=new))
        st.number_input("How many can you see?", 1, MOST_LISTED, width=200, **top)
        names = listing(each.name for each in wanted.leave_out)
        with panel(literal(f"Leaving out: {names}") if names else "Leave out an earlier list", "list-earlier"):
            uploader("Add an earlier list, or any table of patients", "earlier", partial(models.leave_out, space))
            st.selectbox(
                "Patient ID",
                screened.table.names,
                None,
                placeholder="Found by itself",
                help="Patients are matched, and each is listed once, by this column.",
                **bind("list-id", _id(space, screened), lambda new: models.set_work_list(space, id=new)),
            )
            if names:
                st.button("Leave out no one", on_click=act(models.set_work_list, space, leave_out=()))


def _id(space: Workspace, screened: Screened) -> str | None:
    return space.work_list.id if space.work_list.id in screened.table.names else None


def _work_list(space: Workspace, model: ScreeningModel, screened: Screened) -> WorkList | None:
    earlier = []
    for number, upload in enumerate(space.work_list.leave_out):
        table = space.read(f"earlier-{number}", upload)
        if isinstance(table, DataError):
            st.error(literal(table.sentence), icon=":material/error:")
            return None
        earlier.append(table)
    given = (model, screened, space.work_list.top, tuple(earlier), _id(space, screened))
    return computed(space, "work-list", given, partial(work_list, *given))


def _show_list(work: WorkList) -> None:
    def pdf() -> bytes:
        from clinml.reporting.writers import work_list_pdf

        return work_list_pdf(work)

    st.markdown(f"**{literal(exhibits.summary(work))}** {literal(exhibits.remarks(work))}")
    if not len(work.rows):
        return
    say(f"Next, for those who screen positive: {work.model.words.next_step(True)}")
    stem = f"top-{len(work.rows)}-{file_stem(work.model)}"
    with st.container(horizontal=True):
        download("Work list (PDF)", f"{stem}.pdf", pdf, primary=True)
        _offer_files("Work list", stem, work.listed, "Next week, add this as an earlier list.")
    exhibit = exhibits.table(work)
    sheet(exhibit.texts())
    st.caption(exhibit.reading)


def _written(write: Callable[[IO[bytes]], None]) -> bytes:
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def _offer_files(label: str, stem: str, screened: Screened, help: str | None = None) -> None:
    download(f"{label} (CSV)", f"{stem}.csv", partial(_written, screened.write_csv), help=help)
    if fits_excel(screened.table):
        download(f"{label} (Excel)", f"{stem}.xlsx", partial(_written, screened.write_excel), help=help)


def _preview(screened: Screened) -> None:
    frame = screened.frame(slice(_PREVIEW))
    points = [name for name in screened.further if name == "points"]
    risks = ["risk", *(name for name in screened.further if name != "points"), *screened.at_least]
    order = dict.fromkeys([frame.columns[0], *points, *risks, "screen", "note", *frame.columns])
    percentages = dict.fromkeys(risks, st.column_config.NumberColumn(format="percent"))
    st.dataframe(frame[list(order)], hide_index=True, column_config=percentages, placeholder="")
    if len(screened.risk) > _PREVIEW:
        st.caption(f"The first {_PREVIEW} rows; the files have all.")
