"""Commands on a finished model: screen, validate and export."""

from pathlib import Path
from typing import Annotated, Any

import typer

from clinml.base.errors import ClinmlError
from clinml.cli.options import (
    Data,
    Jobs,
    Model,
    StudyFolder,
    WithPatientData,
    progress_bar,
    reads_table,
    require_apart,
    say,
    say_results,
)
from clinml.data.roles import Roles
from clinml.storage.files import atomic_file, require_free, write_file


@reads_table("unit", "female")
def screen(
    model: Model,
    patients: Data,
    out: Annotated[Path, typer.Option(help="A .csv or .xlsx file for the results.")],
    *,
    options: Any,
    roles: Roles,
) -> None:
    """Give each patient in a table a risk."""
    import clinml
    from clinml.base.findings import merged
    from clinml.screening.batch import require_fits_excel
    from clinml.screening.model import DISCLAIMER

    require_apart(out, model, patients)
    loaded, table = clinml.load_model(model), clinml.read_table(patients, options, keep_blank_rows=True)
    if as_excel := out.suffix.lower() == ".xlsx":
        require_fits_excel(table)
    with progress_bar() as progress:
        screened = clinml.screen_table(loaded, table, roles.units, roles.female, progress)
    with atomic_file(out) as file:
        (screened.write_excel if as_excel else screened.write_csv)(file)
    say((f"! {line.text}" for line in merged(loaded.evidence.findings)), err=True)
    say((f"- {line.text}" for line in merged(screened.findings, with_rows=True)), err=True)
    say([f"{screened.summary} Wrote {out}.", DISCLAIMER])


@reads_table("outcome", "positive", "negative", "above", "below", "id", "unit", "female")
def validate(
    model: Model,
    data: Data,
    out: Annotated[Path, typer.Option(help="A new folder for the results.")],
    recalibrate: Annotated[
        Path | None, typer.Option(help="Also write a .clinml model recalibrated to these data.")
    ] = None,
    with_patient_data: WithPatientData = False,
    *,
    options: Any,
    roles: Roles,
) -> None:
    """Test a frozen model on another site's data."""
    import clinml
    from clinml.reporting import sentences
    from clinml.storage.model_file import model_bytes
    from clinml.storage.validation_folder import save_validation

    require_free(out)
    study = clinml.load_study(model) if model.is_dir() else None
    frozen = clinml.screening_model(study) if study else clinml.load_model(model)
    with progress_bar() as progress:
        validation = clinml.validate_model(frozen, clinml.read_table(data, options), roles, study, progress)
    if recalibrate:
        require_apart(recalibrate, model, data)
        updated = clinml.recalibrate(validation)
        content = model_bytes(updated, with_patient_data)
    save_validation(validation.results, out)
    say_results(validation.results)
    if recalibrate:
        write_file(recalibrate, content)
        slope = sentences.estimate(updated.evidence.performance.calibration_slope)
        intercept = sentences.estimate(updated.evidence.performance.calibration_intercept)
        say(
            [
                f"Wrote {recalibrate}. Cross-validated here, its calibration slope is {slope} and its intercept "
                f"{intercept}."
            ]
        )
    say([f"Saved the results in {out}."])


def export(
    study: StudyFolder,
    out: Annotated[Path, typer.Option(help="The .clinml file to write.")],
    with_patient_data: WithPatientData = False,
    refit: Annotated[
        bool, typer.Option("--refit", help="If it holds rows, refit and retest it with methods that don't.")
    ] = False,
    jobs: Jobs = None,
) -> None:
    """Write a study's model to a file that can be passed on."""
    import clinml
    from clinml.screening.rowless import rowless_recipe

    if refit and with_patient_data:
        raise ClinmlError("Give either --refit or --with-patient-data, not both.")
    require_apart(out, study)
    opened = clinml.load_study(study)
    if refit and opened.candidate().row_holders:
        with progress_bar() as progress:
            opened = clinml.run_study(
                opened.cohort, rowless_recipe(opened), workers=clinml.Workers(jobs), progress=progress
            )
        say_results(clinml.study_results(opened))
    model = clinml.screening_model(opened)
    clinml.export_model(model, out, with_patient_data)
    rows = (
        "It contains patients' rows: share it only as you would the data."
        if model.row_holders
        else "It holds no patient's row."
    )
    say([f"Wrote {out}. {rows}"])
