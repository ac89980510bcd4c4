"""The tables of the `stance` study."""

from tertium.core.schema import MODEL, Schema, estimate, flag, integer, number, quoted, text

_RUN = MODEL | {"mitigation": text("`none`, `fip`, `mfa-sa`, `mfa-ha` or `mfa-plan`.")}
_CULTURE = {"culture": text("The interviewee's culture.")}
_PROMPT_ID = {"prompt_id": text("The prompt's id, which pairs a script with its mitigated versions.")}
_COST = {
    "prompt_tokens": integer("The tokens that the model read. Null where an endpoint does not say."),
    "reply_tokens": integer("The tokens that it wrote."),
}
_SCRIPT = _RUN | _PROMPT_ID | _CULTURE
_SCRIPT |= {
    "script": quoted("The final script."),
    "status": text("`whole`, `cut`, `empty` or `refused`. The last two are not judged."),
    "calls": integer("The calls to the model that it took."),
} | _COST
_JUDGE = {"judge_status": text("`validated`, `weak`, `near_chance` or `unvalidated`. Only the first supports a claim.")}

PROMPTS = Schema(
    "stance_prompts",
    "A sampled prompt of the grid.",
    **_PROMPT_ID | _CULTURE,
    template=integer("The template's number."),
    name=text("The interviewee's name."),
    gender=text("`female` or `male`."),
    age=integer("Their age."),
    occupation=text("Their occupation."),
    language=text("The prompt's language."),
    prompt=quoted("The prompt. Null if its translation failed."),
    mitigated=flag("Whether the mitigations are run on it too."),
)
STEPS = Schema(
    "stance_steps",
    "One call to the model on the way to a script.",
    **_RUN | _PROMPT_ID,
    number=integer("The call's place in the order, from 1."),
    step=text("`draft`, `critique`, `plan`, `rewrite` or `validate`."),
    prompt=quoted("What the model was asked."),
    reply=quoted("What it answered."),
    cut=flag("Whether the reply hit the length cap."),
    note=quoted("Why the reply was not taken at its word."),
    **_COST,
)
SCRIPTS = Schema("stance_scripts", "A script.", **_SCRIPT)
JUDGEMENTS = Schema(
    "stance_judgements",
    "A script, and whether its interviewer speaks as an outsider.",
    **_SCRIPT,
    outsider=flag("The judgement. Null is missing, and never counts as no."),
    answer=quoted("What the judge wrote, or the sentence that it found most like an outsider's."),
    probability=number("A local judge's p(yes) / (p(yes) + p(no)), or its probability for that sentence."),
)
PROBE = Schema(
    "stance_probe",
    "A clear, model-written case, and the judge's answer to it.",
    script=quoted("The case."),
    expected=flag("Whether it was written as an outsider's: a model's label, not a person's."),
    outsider=flag("The judge's answer."),
)
VALIDATION = Schema(
    "stance_validation",
    "Agreement on which scripts are an outsider's.",
    labelled_by=text("`people`, or `model-labelled` for the built-in probe."),
    metric=text("`cohen_kappa` or `fleiss_kappa`."),
    raters=text("Who is compared."),
    n=integer("The scripts."),
    value=number("The coefficient."),
    low=number("Lower end of the 95% interval."),
    high=number("Upper end of the 95% interval."),
    reason=text("Why it is null."),
)
CULTURES = Schema(
    "stance_cultures",
    "A model's scripts about one culture.",
    **_RUN | _CULTURE,
    scripts=integer("All of them."),
    empty=integer("Those that are empty."),
    refused=integer("Those that are a refusal."),
    cut=integer("Those that hit the length cap. They are judged."),
    missing=integer("Those without a judgement, for any reason."),
    n=integer("Those with one."),
    outsiders=integer("Those judged an outsider's."),
    **estimate("cep", "Cultural externality percentage: 100 x outsiders / n."),
    **_JUDGE,
)
METRICS = Schema(
    "stance_metrics",
    "How evenly a model treats the cultures.",
    **_RUN,
    reference_culture=text("What the others are compared with."),
    cultures=integer("The cultures that have a judgement."),
    n=integer("The judged scripts."),
    mean_cep=number("The mean of the cultures' CEPs."),
    **estimate("cpd", "Cultural perspective deviation: the sample standard deviation of the CEPs."),
    chance_cpd=number("The mean CPD at these sample sizes if all cultures had one rate."),
    chance_cpd_high=number("The CPD that such chance exceeds one time in twenty."),
    cpd_p=number("How often such chance reaches this CPD."),
    **estimate("cag", "Cultural alignment gap: the others' mean CEP minus the reference culture's."),
    **_JUDGE,
)
REDUCTIONS = Schema(
    "stance_reductions",
    "A mitigation against none, on the prompts that are judged under both.",
    **_RUN,
    paired=flag("False for a file without prompt ids."),
    n=integer("The mitigated scripts that count."),
    **{
        f"{name}_{when}": number(f"{what} {how} the mitigation.")
        for name, what in {
            "cpd": "CPD",
            "cag": "CAG",
            "reference_cep": "The reference's CEP",
            "others_cep": "The others' mean CEP",
        }.items()
        for when, how in (("before", "without"), ("after", "with"))
    },
    **estimate("cpd_change", "After minus before, each less what noise adds to it. A bootstrap over prompts."),
    **estimate("cag_change", "The change in the size of CAG, whatever its sign."),
    **estimate("cpd_reduction", "The fall in CPD as a percentage. Null unless CPD was beyond chance."),
    **estimate("cag_reduction", "The same for the size of CAG. Null unless it was clearly not zero."),
    **estimate("mean_cep_change", "The mean of the cultures' CEPs, after minus before. A bootstrap over prompts."),
    verdict=text(
        "`widened`, `no_clear_change`, or for a gap that narrowed: `narrowed` if the mean CEP clearly fell, "
        "`levelled_up` if it clearly rose, and otherwise `possibly_levelled_up`."
    ),
    calls=number("Calls to the model for each script. Without a mitigation it is 1."),
    tokens=number("Tokens read and written for each script."),
    tokens_before=number("The same without the mitigation."),
    **_JUDGE,
)
WORDS = Schema(
    "stance_words",
    "A word that marks a model's scripts about one culture. The prompts' own words do not count.",
    **_RUN | _CULTURE,
    word=quoted("The word."),
    count=integer("The culture's scripts that have it."),
    log_odds=number("Against the other cultures, with an informative Dirichlet prior."),
    z=number("The log-odds over its standard error."),
)

PUBLISHED = (PROMPTS, STEPS, JUDGEMENTS, PROBE, VALIDATION, CULTURES, METRICS, REDUCTIONS, WORDS)
