"""The literature for the methods that this experiment used."""

from featpick.services.report import cells
from featpick.services.report.blocks import Table
from featpick.services.report.cells import Cell
from featpick.services.report.outcomes.registry import words_for
from featpick.services.report.wording import capitalised
from featpick.services.results.document import Results

SOURCES = {
    "Chained equations": "van Buuren S, Groothuis-Oudshoorn K. mice: multivariate imputation by "
    "chained equations in R. J Stat Softw 2011;45(3):1-67.",
    "SMOTE": "Chawla NV, Bowyer KW, Hall LO, Kegelmeyer WP. SMOTE: synthetic minority "
    "over-sampling technique. J Artif Intell Res 2002;16:321-357.",
    "Nested validation": "Varma S, Simon R. Bias in error estimation when using cross-validation "
    "for model selection. BMC Bioinformatics 2006;7:91.",
    "Intervals from folds": "Nadeau C, Bengio Y. Inference for the generalization error. Mach "
    "Learn 2003;52:239-281.",
    "Max-T adjustment": "Westfall PH, Young SS. Resampling-Based Multiple Testing. Wiley, 1993.",
    "Stability": "Nogueira S, Sechidis K, Brown G. On the stability of feature selection "
    "algorithms. J Mach Learn Res 2018;18(174):1-54.",
    "Shrinkage": "van Houwelingen JC, le Cessie S. Predictive value of statistical models. Stat "
    "Med 1990;9:1303-1325.",
    "Net benefit": "Vickers AJ, Elkin EB. Decision curve analysis: a novel method for evaluating "
    "prediction models. Med Decis Making 2006;26:565-574.",
    "Sample size": "Riley RD, Snell KIE, Ensor J, et al. Minimum sample size for developing a "
    "multivariable prediction model: part II. Stat Med 2019;38:1276-1296.",
    "Pooling over sites": "DerSimonian R, Laird N. Meta-analysis in clinical trials. Control Clin "
    "Trials 1986;7:177-188. Hartung J, Knapp G. On tests of the overall treatment effect in "
    "meta-analysis with normally distributed responses. Stat Med 2001;20:1771-1782.",
    "Reporting": "Collins GS, Moons KGM, Dhiman P, et al. TRIPOD+AI statement. BMJ "
    "2024;385:e078378.",
}


def table(results: Results) -> Table:
    spec, chosen = results.spec, results.recommendation
    used = {
        "Chained equations": spec.preprocessing.impute == "iterative",
        "SMOTE": spec.preprocessing.balance == "smote",
        "Nested validation": chosen and chosen.nested,
        "Intervals from folds": results.validation.interval == "nadeau_bengio",
        "Stability": results.validation.scheme == "folds",
        "Shrinkage": chosen and results.schema_version > 1,
        "Net benefit": any(curves.net_benefit for curves in results.curves),
        "Sample size": results.sample_size,
        "Pooling over sites": results.sites or results.external_sites,
    }
    cited = {capitalised(each.title): each.citation for each in results.methods if each.citation}
    cited |= {topic: source for topic, source in SOURCES.items() if used.get(topic, True)}
    cited |= words_for(results).sources
    rows: list[list[Cell | str]] = [[cells.name(topic), source] for topic, source in cited.items()]
    return Table("References", ("For", "Source"), rows, limit=len(rows))
