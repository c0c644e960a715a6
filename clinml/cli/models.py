"""Commands on a finished model: screen, validate and export."""

import datetime
import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from clinml.base import ClinmlError
from clinml.cli.options import (
    FOLLOW_UP_ROLES,
    SAMPLING_ROLES,
    AsJson,
    Data,
    Jobs,
    MappingFile,
    Model,
    Prevalence,
    WithPatientData,
    progress_bar,
    reads_table,
    say,
    say_results,
)
from clinml.data import Roles
from clinml.storage import atomic_file, outputs, remove, require_free, require_safe, write_file

IfPositive = Annotated[str | None, typer.Option(help="What to do next for one who screens positive.", metavar="TEXT")]
IfNegative = Annotated[str | None, typer.Option(help="What to do next for one who screens negative.", metavar="TEXT")]


@reads_table("unit", "female", "missing", "id")
def screen(
    model: Model,
    patients: Data,
    out: Annotated[Path, typer.Option(help="A .csv or .xlsx file for the results; with --top, also .pdf.")],
    mapping: MappingFile = None,
    interval: Annotated[bool, typer.Option("--interval", help="Add each risk's 95% interval.")] = False,
    top: Annotated[
        int | None, typer.Option(min=1, help="Only the N highest risks, with ranks and reasons.", metavar="N")
    ] = None,
    leave_out: Annotated[
        list[Path] | None, typer.Option(help="With --top: an earlier list. May be repeated.", metavar="FILE")
    ] = None,
    prevalence: Prevalence = None,
    *,
    options: Any,
    roles: Roles,
) -> None:
    """Give each patient in a table a risk."""
    import clinml
    from clinml.base.findings import merged
    from clinml.reporting.exhibits import patient, work_list
    from clinml.screening import DISCLAIMER, require_fits_excel
    from clinml.screening.new_file import with_options

    if leave_out and not top:
        raise ClinmlError("--leave-out is for a work list. Add --top N.")
    require_safe(out, outputs.WORK_LIST if top else outputs.SCREENED, model, patients, mapping, *leave_out or [])
    said = clinml.FileMapping.read(mapping) if mapping else None
    if prevalence and model.is_dir():
        loaded = clinml.screening_model(clinml.with_prevalence(clinml.load_study(model), prevalence))
    else:
        loaded = clinml.for_prevalence(clinml.load_model(model), prevalence or "")
    table = clinml.read_table(patients, options, keep_blank_rows=True)
    earlier = [clinml.read_table(each) for each in leave_out or []]
    form = out.suffix.lower()
    if form == ".xlsx" and not top:
        require_fits_excel(table)
    with progress_bar() as progress:
        said = with_options(loaded, table, said, roles.units, roles.female, roles.missing)
        screened = clinml.screen_table(loaded, table, progress=progress, mapping=said, interval=interval)
        work = clinml.work_list(loaded, screened, top, earlier, roles.id, progress) if top else None
    written = work.listed if work else screened
    with atomic_file(out) as file:
        if work and form == ".pdf":
            from clinml.reporting.writers import work_list_pdf

            file.write(work_list_pdf(work))
        else:
            (written.write_excel if form == ".xlsx" else written.write_csv)(file)
    say((f"! {line}" for line in merged(loaded.evidence.findings)), err=True)
    say((f"- {line}" for line in merged(screened.findings, with_rows=True)), err=True)
    listed = [work_list.summary(work), work_list.remarks(work)] if work else []
    say([patient.in_use(loaded), f"{' '.join(filter(None, [screened.summary, *listed]))} Wrote {out}.", DISCLAIMER])


@reads_table("unit", "female", "missing")
def mapping(
    model: Model,
    data: Data,
    out: Annotated[Path, typer.Option(help="A new .toml file for the draft.")],
    mapping: MappingFile = None,
    *,
    options: Any,
    roles: Roles,
) -> None:
    """List every problem of a file of new patients, and draft the mapping that answers them."""
    import clinml
    from clinml.base.findings import merged
    from clinml.screening.new_file import draft, find_problems, take_in, with_options

    require_safe(out, outputs.DRAFT, model, data, mapping)
    said = clinml.FileMapping.read(mapping) if mapping else None
    loaded = clinml.load_model(model)
    table = clinml.read_table(data, options)
    said = with_options(loaded, table, said, roles.units, roles.female, roles.missing)
    write_file(out, draft(loaded, table, said).encode())
    problems = find_problems(loaded, table, said)
    say(f"- {problem.message}" for problem in problems)
    state = "Answer these in it, then give" if problems else "The file can be scored as it is. For the next, give"
    if not problems and not (intake := take_in(loaded, table, said)).scorable.all():
        say(f"- {line}" for line in merged(intake.findings, with_rows=True))
        state = (
            f"Only {intake.scorable.sum():,} of {len(table):,} rows can be scored as they are. Complete it, then give"
        )
    say([f"Wrote {out}. {state} it to screen or validate as --mapping."])


@reads_table(
    "outcome",
    "outcome_name",
    "positive",
    "negative",
    "above",
    "below",
    *FOLLOW_UP_ROLES,
    "stage",
    "classes",
    *SAMPLING_ROLES,
    "compare",
    "id",
    "unit",
    "female",
    "missing",
    "shared_ids",
    "visits",
    "visit_time",
)
def validate(
    model: Model,
    data: Data,
    out: Annotated[Path, typer.Option(help="A new folder for the results.")],
    recalibrate: Annotated[
        Path | None, typer.Option(help="Also write a .clinml model recalibrated to these data.")
    ] = None,
    update: Annotated[
        Path | None, typer.Option(help="Also write the updated model: .clinml, .toml, .html, .onnx or .pdf.")
    ] = None,
    rung: Annotated[
        Literal["as-it-is", "intercept", "slope", "refit"] | None,
        typer.Option(help="How far to update. By default, the simplest way that is enough."),
    ] = None,
    add: Annotated[
        list[str] | None, typer.Option(help="A new marker, to test and to add. May be repeated.", metavar="COL")
    ] = None,
    with_patient_data: WithPatientData = False,
    mapping: MappingFile = None,
    *,
    options: Any,
    roles: Roles,
) -> None:
    """Test a frozen model on another site's data."""
    import clinml
    from clinml.export import export_bytes
    from clinml.reporting.exhibits import updating
    from clinml.reporting.text import sentences
    from clinml.screening.validation import can_update

    if (recalibrate and update) or (rung and (add or not update)):
        raise ClinmlError(
            "Give --recalibrate or --update, and not both. --rung goes with --update, and not with --add."
        )
    outputs.require_folder_name(out)
    require_free(out)
    if new_file := recalibrate or update:
        require_safe(new_file, outputs.MODEL if update else outputs.MODEL_FILE, model, data, mapping)
    said = clinml.FileMapping.read(mapping) if mapping else None
    study = clinml.load_study(model) if model.is_dir() else None
    frozen = clinml.screening_model(study) if study else clinml.load_model(model)
    with progress_bar() as progress:
        table = clinml.read_table(data, options)
        validation = clinml.validate_model(frozen, table, roles, study, progress, mapping=said)
    if update or (frozen.source and can_update(validation)):
        validation = validation.with_results(updating=clinml.update_ladder(validation))
    if add:
        validation = validation.with_results(markers=clinml.try_markers(validation, add))
    if new_file:
        if add and update:
            updated = clinml.extend_model(validation, add)
        else:
            updated = clinml.update_model(validation, rung) if update else clinml.recalibrate(validation)
        content = export_bytes(updated, outputs.MODEL.form_of(new_file), with_patient_data)
        validation = validation.updated_to(updated)
    results = validation.results
    clinml.save_validation(results, out)
    if new_file:
        try:
            write_file(new_file, content)
        except ClinmlError:
            remove(out)
            raise
    say_results(results)
    say([sentences.trust(results)])
    if ladder := results.updating:
        say(["", *updating.ladder(ladder).texts().to_string(index=False).splitlines(), updating.advice(ladder)])
    if added := results.markers:
        say(["", *updating.markers(added).texts().to_string(index=False).splitlines(), updating.marker_sentence(added)])
    if new_file:
        figures = updated.evidence.performance
        slope, intercept = map(sentences.estimate, (figures.calibration_slope, figures.calibration_intercept))
        say(
            [f"Wrote {new_file}. Cross-validated here, its calibration slope is {slope} and its intercept {intercept}."]
        )
    say([f"Saved the results in {out}."])


@reads_table(
    *("outcome", "positive", "negative", "above", "below", *FOLLOW_UP_ROLES, "stage", "classes"),
    *("id", "unit", "female", "missing"),
)
def monitor(
    model: Model,
    data: Data,
    date: Annotated[
        str | None, typer.Option(help="The day of screening. By default it is found.", metavar="COL")
    ] = None,
    on: Annotated[
        datetime.datetime | None,
        typer.Option(
            help="Where DATA is a folder or a zip of linked files: the day of screening.", formats=["%Y-%m-%d"]
        ),
    ] = None,
    by: Annotated[Literal["month", "quarter"], typer.Option(help="The length of a period.")] = "quarter",
    out: Annotated[Path | None, typer.Option(help="Also write a report: .html, .pdf, .docx or .xlsx.")] = None,
    mapping: MappingFile = None,
    as_json: AsJson = False,
    *,
    options: Any,
    roles: Roles,
) -> None:
    """Check whether a model still holds, from a dated file of the patients whom it has screened."""
    import clinml
    from clinml.base import plain
    from clinml.base.findings import merged
    from clinml.reporting import monitoring_document
    from clinml.reporting.exhibits import monitoring, patient
    from clinml.reporting.writers import document_bytes
    from clinml.screening import dated_table

    if out:
        require_safe(out, outputs.MONITORING, model, data, mapping)
    said = clinml.FileMapping.read(mapping) if mapping else None
    study = clinml.load_study(model) if model.is_dir() else None
    frozen = clinml.screening_model(study) if study else clinml.load_model(model)
    with progress_bar() as progress:
        if on:
            table = dated_table(clinml.extract_inputs(frozen, data, on.date(), progress, followed=True))
        elif data.is_dir():
            raise ClinmlError(f"{data} is a folder. Say on which day its patients were screened.", "--on YYYY-MM-DD")
        else:
            table = clinml.read_table(data, options)
        watched = clinml.monitor_model(frozen, table, date, by, roles, study, progress, mapping=said)
    if out:
        write_file(out, document_bytes(monitoring_document(frozen, watched), outputs.MONITORING.form_of(out)))
    if as_json:
        typer.echo(json.dumps(plain(watched), indent=1))
        return
    say([patient.in_use(frozen), monitoring.patients(watched), ""])
    say(monitoring.periods(frozen, watched).texts().to_string(index=False).splitlines())
    say(["", *(f"{'!' if line.limits else '-'} {line}" for line in merged(watched.findings))])
    say([*monitoring.grounds(frozen, watched), *([f"Wrote {out}."] if out else [])])
    say(["", f"{monitoring.verdict(watched)} {monitoring.advice(watched)}"])


def export(
    study: Model,
    out: Annotated[
        Path,
        typer.Option(help=".clinml, .html for a calculator, .onnx for other systems, .pdf or .toml for a formula."),
    ],
    with_patient_data: WithPatientData = False,
    refit: Annotated[
        bool, typer.Option("--refit", help="If it holds rows, refit and retest it with methods that don't.")
    ] = False,
    prevalence: Prevalence = None,
    if_positive: IfPositive = None,
    if_negative: IfNegative = None,
    female: Annotated[
        str | None, typer.Option(help="The code for women, if training had none.", metavar="CODE")
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Write a model to a file that can be passed on."""
    import clinml
    from clinml.screening import rowless_recipe

    if refit and with_patient_data:
        raise ClinmlError("Give either --refit or --with-patient-data, not both.")
    require_safe(out, outputs.MODEL, study)
    if study.is_dir():
        opened = clinml.load_study(study)
        if prevalence is not None:
            opened = clinml.with_prevalence(opened, prevalence)
        if refit and clinml.screening_model(opened).row_holders:
            with progress_bar() as progress:
                recipe = rowless_recipe(opened)
                opened = clinml.run_study(opened.cohort, recipe, workers=clinml.Workers(jobs), progress=progress)
            say_results(clinml.study_results(opened))
        model = clinml.screening_model(opened)
    elif refit or prevalence is not None:
        raise ClinmlError("--refit and --prevalence need a study folder, since they need its patients.")
    else:
        model = clinml.load_model(study)
    model = model.with_words(if_positive=if_positive, if_negative=if_negative, female=female)
    clinml.export_model(model, out, with_patient_data)
    rows = (
        "It contains patients' rows: share it only as you would the data."
        if model.row_holders
        else "It holds no patient's row."
    )
    say([f"Wrote {out}. {rows}"])
