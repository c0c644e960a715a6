"""What a header says about when its column was known. The word lists are model-labelled."""

import re
from dataclasses import dataclass
from functools import cached_property

from clinml.clinical import WORDS, Concept, header_words, squash

_UNITS = "days|weeks|months|years"
_ENDPOINTS = "os|pfs|dfs|rfs|efs|dss|dmfs|ttp|tte|fu|fup|surv|survival"
_FOLLOW_UP = re.compile(
    rf"(d|event|obs|censor|censoring|{_ENDPOINTS})?time(in)?({_UNITS})?|({_ENDPOINTS})(in)?({_UNITS})?"
    rf"|(time|{_UNITS})(to|until)(?!tal).+|s?los(days)?|person(years|time)"
    r"|.*(followup|nachbeobachtung|verweildauer|seguimiento|seguimento|suivi|随访).*"
)
_TIME = WORDS["duration"] | WORDS["days"] | WORDS["weeks"] | WORDS["months"] | WORDS["years"]
_TIME_PARTS = re.compile(rf"^(time|{_UNITS})|(time|{_UNITS}|zeit|dauer|tijd|时间)$")
_TIME_LETTER = re.compile(r"^t(\d*$|[._ ])|[._ ]t$", re.IGNORECASE)
_TIME_AFFIX = re.compile(
    rf"^(time|{_UNITS}|date|age)(to|until|of|at)?|(time|{_UNITS}|day|date|dt|dur|duration|age)$|^t(?=.{{1,2}}$)"
)
_FLAG_AFFIX = re.compile(r"(status|stat|event|ind|indicator|flag|yn|cens|censor|censored|s)$|^(status|event|had|[de])")

_FATES = WORDS["death"] | WORDS["alive"] | WORDS["censored"] | WORDS["later_event"]
_ENDING = re.compile(r"\b(exit|end|final|stop|last (visit|contact|seen|known|exam|obs|assessment|follow|fu))")

_RATE = re.compile(r". (day|week|month|year)$")
_PLACEHOLDER = re.compile(r"\b(col|column|var|variable|feature|field|attribute)\b")

_BEFORE_PARTS = re.compile(r"^(prev|prior|hx|fam|baseline)")
_ENTRY = re.compile(r"baseline|entry|enrol|screening|recruit|inclusion|init|start|bl$")
_TREATMENT = re.compile(r"\b(arm|trt|rx|treat|group|grp|random|placebo|alloc|intervention|therapy|regimen|drug|dose)")

_MONEY = re.compile(
    r"\b(charges?|costs?|billed|billing|reimburs\w*|kosten|co[uû]ts?|costos?|custos?|drg)\b|(cst|costs?|charges)$"
)
_STAY = re.compile(
    r"\b(disch\w*|\w*discharge\w*|dsch\w*|disposition|entlass\w*|stay|autopsy|cod|(icu|hospital|hosp|vent\w*) days)\b"
)
_LENGTH_OF_STAY = re.compile(
    r"\b(s?los|stay|(icu|hosp\w*|inpatient) (days|duration)|(days|duration) (in|of) (icu|hosp\w*)|(to|until) disch\w*|"
    r"verweildauer)\b|^disch\w* (date|day|time)|^date (of )?disch"
)
_END_OF_STAY = re.compile(
    rf"disch|(hosp|hospital|icu|inpatient)({WORDS['death'].pattern}|outcome)|{WORDS['death'].pattern}(ality)?in(hosp|icu)"
)
_SYMPTOM_SITES = set("nipple vaginal urethral penile nasal ear eye wound purulent epileptiform".split())
_REDCAP = re.compile(r".+_complete|complete\?(_\d+)?|redcap_(repeat_\w+|event_name)|repeat (instrument|instance)")

_SPAN = r"(m|mo|mos|months?|w|wk|wks|weeks?|y|yr|yrs|years?|d|days?)"
_LATER_POINT = re.compile(rf"\b([1-9]\d* {_SPAN}|(m|month|week|wk|year|day|visit) [1-9]\d*|post|after|final|end)\b")
_SURELY_LATER = re.compile(rf"\b(post ?op\w*|pod [1-9]\d*|fu|follow ?up|(at|after) [1-9]\d* {_SPAN})\b")
_FIRST_POINT = re.compile(rf"\b(baseline|bl|base|pre|before|initial|0 {_SPAN}|{_SPAN} 0|visit [01]|0)\b")


@dataclass(frozen=True)
class Header:
    text: str

    @cached_property
    def words(self) -> list[str]:
        return header_words(self.text)

    @cached_property
    def _spaced(self) -> str:
        return " ".join(self.words)

    @cached_property
    def squashed(self) -> str:
        return squash(self.text)

    @cached_property
    def says_before(self) -> bool:
        """It speaks of the past, or of a relative."""
        return bool(WORDS["earlier"].in_header(self.words) or _BEFORE_PARTS.match(self.squashed))

    def is_only(self, concept: Concept, qualifiers: Concept) -> bool:
        """It names the concept, and at most qualifies it: 'current smoker', but not 'smoking after surgery'."""
        telling = [word for word in self.words if not (word.isdigit() or qualifiers.in_header([word]))]
        return bool(telling) and all(concept.in_header([word]) for word in telling)

    @property
    def is_bare_code(self) -> bool:
        """Such as 'V12' or 'column_3', which say nothing."""
        return not re.search(r"(?=[a-z]*[aeiou])[a-z]{3}|[^\x00-\x7f]", _PLACEHOLDER.sub("", self._spaced))

    @property
    def says_entry(self) -> bool:
        return bool(_ENTRY.search(self.squashed))

    @property
    def says_treatment(self) -> bool:
        return bool(_TREATMENT.search(self._spaced))

    @property
    def says_follow_up(self) -> bool:
        is_stay = "los" in self.words or "lengthofstay" in self.squashed
        return not self.says_before if is_stay else bool(_FOLLOW_UP.fullmatch(self.squashed))

    @property
    def says_time(self) -> bool:
        """It is some length of time, which may well lie in the past."""
        is_spelled_out = _TIME.in_header(self.words) or _TIME_PARTS.search(self.squashed)
        return bool(is_spelled_out or _TIME_LETTER.search(self.text))

    @property
    def says_duration(self) -> bool:
        """As ``says_time``, but not for a rate, such as 'drinks per week'."""
        return self.says_time and not _RATE.search(self._spaced)

    @property
    def says_age(self) -> bool:
        return "age" in self.words or self.squashed.startswith("age")

    @cached_property
    def says_event(self) -> bool:
        """It names death, relapse or the like, and no estimate of their chance."""
        is_named = self.squashed == "status" or _FATES.in_header([*self.words, self.squashed])
        return is_named and not self.says_before and not self.says_estimate

    @property
    def says_estimate(self) -> bool:
        return WORDS["estimate"].in_header(self.words)

    @property
    def says_birth(self) -> bool:
        return WORDS["birth"].in_header([*self.words, self.squashed])

    @property
    def says_ending(self) -> bool:
        return bool(_ENDING.search(self._spaced))

    @property
    def says_money(self) -> bool:
        return bool(_MONEY.search(self._spaced)) and not self.says_before

    @property
    def says_stay(self) -> bool:
        return bool(_STAY.search(self._spaced)) and not self.says_before and not _SYMPTOM_SITES.intersection(self.words)

    @property
    def says_length_of_stay(self) -> bool:
        return bool(_LENGTH_OF_STAY.search(self._spaced)) or "lengthofstay" in self.squashed

    @property
    def says_end_of_stay(self) -> bool:
        """It is how a stay ended, which is known for everyone."""
        return bool(_END_OF_STAY.search(self.squashed))

    @property
    def is_redcap_record(self) -> bool:
        return bool(_REDCAP.fullmatch(self.text.casefold()))

    @property
    def is_surely_later(self) -> bool:
        return bool(_SURELY_LATER.search(self._spaced)) and not self.says_before

    @cached_property
    def later_measure(self) -> str | None:
        """What was measured, where the header may name a later point in time: 'mmse' for 'MMSE_12m'."""
        if self.says_before or "last" in self.words or _FIRST_POINT.search(self._spaced):
            return None
        rest, points = _LATER_POINT.subn("", self._spaced)
        return squash(rest) if points else None

    @property
    def first_measure(self) -> str:
        """What was measured, without any word for baseline: 'mmse' for 'MMSE_bl'."""
        return squash(_FIRST_POINT.sub("", self._spaced))

    @cached_property
    def time_stem(self) -> str:
        """'rfs' for 'rfstime', 'stroke' for 'days_to_stroke', and '1' for 'T1'."""
        return _TIME_AFFIX.sub("", self.squashed)

    def is_time_of(self, flag: "Header") -> bool:
        """Whether the two are named as a pair, such as 'rfstime' and 'rfsstat'."""
        has_affix = self.time_stem != self.squashed and (bool(self.time_stem) or self.says_time)
        return has_affix and self.time_stem in flag.flag_stems

    @cached_property
    def flag_stems(self) -> set[str]:
        """'rfs' is one for 'rfsstat', and '1' for 'D1'."""
        return {self.squashed, _FLAG_AFFIX.sub("", self.squashed)}
