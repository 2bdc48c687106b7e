"""A study's appendix and figures."""

from pathlib import Path

from utilmap.files import PathLike, written_whole
from utilmap.report import checklists, mapping_sections, study_methods, study_results, study_sample, study_sources
from utilmap.report.document import Document, ToComplete
from utilmap.report.wording import counted, fixed, span
from utilmap.study.result import StudyResult


def write_study_appendix(result: StudyResult, folder: PathLike) -> None:
    """Writes appendix.docx, and each of its figures under figures/."""
    document = Document(f"Appendix: {result.title}")
    study_methods.summary(document, result)
    study_methods.methods(document, result)
    study_sample.sample(document, result)
    study_sample.overlap(document, result)
    study_results.comparison(document, result)
    study_results.performance(document, result)
    _recommended(document, result)
    _limits(document, result)
    checklists.checklists(document, result)
    study_results.further_measures(document, result)
    document.heading("references", "References")
    published = result.comparison.loc[result.comparison["kind"] == "published", "candidate"]
    mappings = [result.recommendation.mapping, *(result.mappings[it] for it in published if it in result.mappings)]
    cited = [reference for mapping in mappings for reference in mapping_sections.references_of(mapping)]
    document.bullets(sorted({*cited, *study_sources.references(result)}))
    document.paragraph(ToComplete(study_sources.HOW_CONFIRMED))

    document.save(Path(folder, "appendix.docx"))
    Path(folder, "figures").mkdir(exist_ok=True)
    for picture in document.pictures:
        with written_whole(Path(folder, "figures", f"{picture.name}.png")) as scratch:
            scratch.write_bytes(picture.png)


def _recommended(document: Document, result: StudyResult) -> None:
    mapping = result.recommendation.mapping
    how = "published" if study_methods.recommends_published(result) else "fitted to the whole sample"
    document.heading("mapping", "The recommended mapping")
    document.paragraph(
        f"This is {study_methods.recommended_text(result)}, as {how}. "
        f"Its file is recommended.json, whose fingerprint is {mapping.fingerprint}."
    )
    if result.recommendation.members:
        single = result.recommendation.best_single
        row = result.comparison.set_index("candidate").loc[single]
        document.paragraph(
            "An average can be more accurate than any of its members (Bates 1969). "
            f"For readers who want one model, the same rule's choice among single ones is “{single}”. Its RMSE less "
            f"the average's is {fixed(row['rmse_difference'])} (95% interval "
            f"{span(row['rmse_difference_lower'], row['rmse_difference_upper'])}). Its file is best_single.json, "
            f"whose fingerprint is {result.mappings[single].fingerprint}."
        )
    document.heading("inputs", "Inputs", 2)
    mapping_sections.inputs_tables(document, mapping.form())
    mapping_sections.model_section(document, mapping, 2)
    mapping_sections.example_section(document, mapping, mapping.form(), 2)
    mapping_sections.uncertainty_section(document, mapping, 2)


def _limits(document: Document, result: StudyResult) -> None:
    document.heading("limits", "Limits")
    limits = ["The data are simulated, so the mapping describes no real population."] if result.simulated else []
    if result.validation.scheme != "external" and not study_methods.recommends_published(result):
        limits.append("The mapping was validated only within this sample, and may do worse in another population.")
    if result.sample.rows_read > result.sample.observations:
        limits.append("Incomplete rows were left out. If they differ from the rest, the mapping may not suit them.")
    if prorated := result.sample.reading.prorated:
        limits.append(f"In {counted(prorated, 'row')} a score was prorated from fewer items, which adds to its error.")
    document.bullets([*limits, *result.notes, *mapping_sections.limits_of(result.recommendation.mapping)])
    document.paragraph(
        ToComplete(
            "whether the coefficients make clinical sense; how the mapping compares with earlier ones; the settings "
            "in which it may be used; other limits; funding and conflicts of interest."
        )
    )
