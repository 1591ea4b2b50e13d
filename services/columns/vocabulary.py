"""The words that featpick knows in columns' names and in cells.

A term belongs here if it is general: a word, or a customary abbreviation, that unrelated
hospitals and registries use. A name from one data set does not; a data dictionary declares those.
Values decide wherever they can, and these words break ties.

Every term is in lower case. A list of `terms` holds plain words. A `PATTERN` is a regular
expression, which for names is matched against their letters and digits alone.
"""


def terms(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# What a column identifies

NUMBER_SUFFIXES = terms(
    "id ids nbr no nr num number nummer numero número numéro key durablekey sk code identifier "
    "uuid guid hash hashed token ref pseudonym #"
)
ID_QUALIFIERS = terms(
    "unique study research source anon anonymised anonymized hashed masked deid pseudo u"
)
PATIENTS = terms(
    "patient patienten patiënt paciente paziente pacjent пациент 患者 subject person participant "
    "member enrolee enrollee beneficiary client"
)
HOUSEHOLD_MEMBERS = terms("person member")
PATIENTS_IF_NUMBERED = terms("pat pt subj bene enrol nhs chi medicalrecord")
PATIENT_NUMBERS = terms("mrn empi ssn")
SHORT_PATIENT_IDS = terms(
    "id uid uuid guid eid pid pno pnr idpat idpac ipp nhc bsn pesel pseudonym"
)
RECORDS = terms(
    "encounter enc admission hadm stay visit visitoccurrence episode case record claim account "
    "csn enccsn sample specimen accession study serial fall"
)
SITES = terms("hospital hosp center centre facility inst institution site caresite clinic")
ROW_PATTERN = r"unnamed0+\d?|index|indexlevel0|level0|idx|row(id|no|num|number|names?)?"
PERSONAL_NAME_PATTERN = (
    r".*\b((first|last|middle|given|family|maiden) ?name|surname|forename|vorname|nachname|"
    r"pr[eé]nom|apellidos?)|[fl]name"
)

# What a column holds

CODE_SYSTEM_PATTERN = (
    r"(primary|principal|main|secondary|admit|admitting)?"
    r"(icd(9|10|11)?(cm|pcs)?|cpt4?|hcpcs|(ms|apr)?drg|ndc|snomed|loinc|atc|opcs|zip|zip[35]|"
    r"zipcode|postcode|diag|dx|diagnosis)(code)?\d{0,2}"
)
UNORDERED_PATTERN = (
    r"(race|ethnic(ity)?|raceeth(nicity)?|marital|religion|region|country|birthplace|language|"
    r"insurance|pay[eo]r|occupation)(status|group|type|cat|category)?|blood(group|type)"
)
DATES = terms("date datetime timestamp dob dod dt dttm fecha admitted")
TIMES = terms("time ts epoch unix utc at month period yyyymm ym")
MOMENT_PATTERN = r"admi|arriv|start|begin|onset|clock|uhrzeit|heure|hora|ofday|intime|outtime"
SIGNED = terms("excess deficit balance delta change diff difference rass")
AGES = terms("age alter âge edad età idade leeftijd")

# When a column is known. A name is certain only if it is made wholly of these terms, in any order.

TIMING_TERMS = {
    "length": terms(
        "length len duration dur days hours hrs nights timein dauer duree durée duracion duración "
        "tage jours dias días"
    ),
    "span": terms("time day week weeks wks month months mo mos mth mths year years yr yrs tt t2"),
    "stay": terms(
        "stay hospital hosp icu unit ward inpatient hospitalisation hospitalization verweil "
        "aufenthalt aufenthalts sejour séjour estancia"
    ),
    "length of stay": terms("los"),
    "discharge": terms("discharge disch"),
    "discharged": terms(
        "discharged dispo disposition entlassung entlassungs entlass entlassart entlassungsart"
    ),
    "detail": terms("date datum status location loc dest destination offset type weight grund"),
    "follow-up": terms("followup follow fu fup lastcontact lastseen tte pyears dtime rtime stime"),
    "observed": terms("fol obs person alive"),
    "survival": terms(
        "os dfs pfs rfs efs dss dmfs surv survival diseasefree "
        "eventfree progressionfree recurrencefree relapsefree metastasisfree"
    ),
    "event": terms(
        "death dead died dth event recur recurrence recurred relapse relapsed progression "
        "progressed cens censor censored censoring"
    ),
    "readmission": terms("readmit readmission"),
    "": terms("of in to 2 until the total last overall up at de du vital"),
}
LATE_PATTERN = (
    r"\b(los|fu|tt[a-z]|[a-z]time|days|months|years)$|\blos\b|\btime to\b|\bdays to\b|^time|"
    r"disch|dispo|entlass|\bstay\b|follow|\bsurv|death|dead\b|\bdied|deceased|expire|mortality|"
    r"outcome|relapse|\brecur|censor|readmi|autops|complication|\bpost ?(op|proc|treat)|"
    r"(?<![aei])dth|last (contact|seen)|^per(son)? ?(mth|month|year)"
)
"""Matched within a name's words, joined by spaces: it may be known only after the outcome."""
EARLIER_PATTERN = (
    r"\b(pre|prior|prev|previous|past|since|before|history|hx|baseline|expected|predicted|family|"
    r"vaginal|nasal|nipple|wound|ear|eye|urethral|purulent|pack)\b"
    r"|\blast (admission|stay|visit|year|month|\d+)\b"
)
OUTSET_PATTERN = r"\b(adm|admit|admission|baseline|initial|first|pre|preop|screening|entry)\b"
FIXED_TIME_PATTERN = (
    r"hosp|\b(icu|unit|ward|inpatient)\b|disch|\b(day|week|month|year|[dmy]) \d|"
    r"\d ?(h|hr|hours?|d|days?|w|wks?|weeks?|m|mo|months?|y|yrs?|years?)\b|"
    r"[a-z] (7|14|28|30|60|90|180|365)$|\b(one|two|three|five|six|ten|thirty) (day|month|year)"
)
"""Matched within a target's words: the outcome is settled at one time for everyone."""
DEATHS = terms("died death dead deceased vitalstatus")
WHOLE_FOLLOW_UP_PATTERN = r"^fu|follow|last.?(contact|seen)"
"""Matched within the name of a time: it runs until death or the last contact, not another event."""
STATUS_PATTERN = r"(?<=..)(stat|status|event|evt|cens|censor|censored|ind|flag)$"
TIME_AND_STATUS_PATTERN = r"time (status|event|cens|censor|censored)|os osstatus"
"""A time's name and a target's, as survival analysis customarily pairs them."""
AFTER_DISCHARGE_PATTERN = r"re ?admi|re ?hospitali|revisit|(post|after) ?discharge"

# Which columns come from one order

SUMMARY_PATTERN = (
    r"first|last|min|max|mean|median|avg|average|sd|std|sum|count|range|slope|delta|worst|"
    r"highest|lowest|initial|baseline|(?:d|h|day|hour)\d+|\d+(?:h|d)"
)
PRESSURE_PHASE_PATTERN = r"systolic|diastolic|sys|dias|dia"
ORDERS = {
    "blood_gas": terms("ph pao2 po2 paco2 pco2 sao2 baseexcess"),
    "blood_count": terms(
        "wbc rbc hct hematocrit haematocrit hgb hb hemoglobin haemoglobin platelets platelet plt "
        "mcv mch mchc rdw"
    ),
    "metabolic_panel": terms(
        "na sod sodium k pot potassium cl chloride hco3 bicarb bicarbonate bun urea crea creat "
        "creatinine gluc glucose calcium aniongap"
    ),
    "liver_panel": terms("alt ast alp alkphos ggt bili bilirubin alb albumin"),
    "lipid_panel": terms("chol cholesterol hdl ldl trig triglycerides"),
    "coagulation": terms("inr pt ptt aptt"),
    "blood_pressure": terms("sbp dbp sysbp diasbp systolic diastolic"),
}

# Words in cells

PRESENT = terms("present positive pos done selected tak да evet 是 有")
FOUND = terms("detected detectable positive pos reactive")
RESULT_PATTERNS = {
    "none found": (
        r"\(-\)|n[eé]g|n[eé]gati(v[eoa]?|e?f)|ujemny|отр(ицательно)?|[阴陰]性|nil|"
        r"absent|ausente|zero|non[- ]?reactive|(non?|não) (d[eé]tect|rileva)\w+|"
        r"(not|none|target not) (detected|detectable|seen|found)|no growth|"
        r"(un|non-?)detect(ed|able)|nicht nachweisbar|indétectable|indetectable"
    ),
    "trace": (
        r"trace|traces|tr|spur|lo|(too )?low|bl[dq]|bql|bdl|"
        r"(<|below|under) ?(the )?(l?lo[dq]|dl|min|range|limit|detect.*|quanti.*|limit of .*)"
    ),
    "above the range": (
        r"hi|(too )?high|tntc|too numerous.*|"
        r"(>|above|over) ?(the )?(ulo?q|max|range|limit|upper limit.*)"
    ),
}
BOUND_BEFORE_PATTERN = (
    r"(less|fewer|lower|more|greater|higher) than( or equal to)?|below|under|above|over|up to|"
    r"at (least|most)|[lg]t|(weniger|mehr|kleiner|grösser)( als)?|unter|über|(moins|plus) de|"
    r"(inf|sup)érieur à|(menor|mayor|menos|más) (de|que|a)|approx\.?|about|ca\.?|~"
)
BOUND_AFTER_PATTERN = (
    r"(or|and) (more|less|fewer|over|under|above|below|older|younger|higher|lower)"
)
NUMERALS = terms("zero one two three four five six seven eight nine ten eleven twelve")

UNITS = (
    {
        31_557_600: terms(
            "years year yr yrs y yo jahre jahr ans an años año anni anno anos ano jaar år lat "
            "lata rok лет год года 岁 歳"
        ),
        2_629_800: terms(
            "months month mo mos mon mons mth mths m monate monat mois meses mes mês mesi mese "
            "maanden maand mnd mån mies мес месяцев 个月 月 ヶ月"
        ),
        604_800: terms("weeks week wk wks w wochen woche semaines semanas weken нед 周"),
        86_400: terms("days day d tage tag jours jour días dias giorni dagen dni дней 天"),
    },
    {
        604_800: terms("weeks week wk wks w"),
        86_400: terms("days day d"),
        3_600: terms("hours hour hr hrs h std stunden heures horas"),
        60: terms("minutes minute min mins m minuten minutos"),
        1: terms("seconds second sec secs s"),
        0.001: terms("ms"),
    },
    {
        1_000: terms("kg kgs kilo kilos kilograms"),
        1: terms("g gm gram grams"),
        1e-3: terms("mg"),
        1e-6: terms("ug mcg μg"),
        1e-9: terms("ng"),
        1e-12: terms("pg"),
        6_350.29318: terms("stone st"),
        453.59237: terms("lb lbs pound pounds"),
        28.349523125: terms("oz ounces"),
    },
    {
        1: terms("m metres meters"),
        0.01: terms("cm"),
        0.001: terms("mm"),
        0.3048: terms("ft feet foot '"),
        0.0254: terms("inches inch in \" ''"),
    },
    {1: terms("l litres liters"), 0.1: terms("dl"), 1e-3: terms("ml cc"), 1e-6: terms("ul μl")},
    {1: terms("mol"), 1e-3: terms("mmol"), 1e-6: terms("umol μmol"), 1e-9: terms("nmol")},
    {1: terms("mmhg"), 7.50062: terms("kpa")},
    {1: terms("%")},
)
"""Families of units that convert into each other, by size. The first spelling is the name."""

MOLAR_MASSES = {
    180.16: terms("glucose gluc glu glukose glycemia glycaemia glycémie fpg fbs rbs bsl bg"),
    113.12: terms("creatinine creatinin kreatinin créatinine creat crea cr scr"),
    584.66: terms("bilirubin bilirubine bili tbil tbili"),
    386.65: terms("cholesterol chol hdl ldl tc"),
    885.7: terms("triglycerides triglyceride trig tg"),
    60.06: terms("urea harnstoff urée"),
    28.014: terms("bun nitrogen"),
    168.11: terms("urate uric"),
    90.08: terms("lactate lactic laktat"),
    40.078: terms("calcium ca"),
    24.305: terms("magnesium"),
    30.974: terms("phosphate phosphorus phos"),
    55.845: terms("iron"),
    16_114.5: terms("hemoglobin haemoglobin hb hgb"),
}
"""In grams, of the substances that are reported both by mass and in moles."""
