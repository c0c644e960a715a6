"""From linked files to a table on the Data page, as a new user would."""

import clinml


def test_three_files_and_one_search_word_give_a_cohort(serve, visit, tmp_path):
    folder = clinml.write_linked_sample(tmp_path / "files").parent
    user = visit(serve())
    user.upload(folder / "labs.csv")
    user.see("a long file")
    user.click("Build the table from it")
    user.see("There is no list of patients")
    user.upload([folder / "patients.csv", folder / "diagnoses.csv"])
    user.see_answer("1,200 synthetic patients")
    user.type("Search the codes by name, and tick the outcome", "dementia")
    user.tick("Dementia of any cause")
    user.see_answer("Ready: 1,166 synthetic patients, 236 with the outcome, and 11 inputs")
    user.reload()
    user.see_answer("236 with the outcome")
    user.see("One patient's timeline")
    user.click("Use this table")
    user.see_answer("Ready: 1,166 synthetic rows")
    user.see("as you chose it for the linked files")
    user.see("Had the outcome by the day of screening")
