"""Lists the built-in stages. Each is imported on first use, since importing all would take a fifth of a short run."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from corpusmill.stages.base import Stage

if TYPE_CHECKING:
    from corpusmill.stages.clean.book import CleanBook
    from corpusmill.stages.clean.code import CleanCode
    from corpusmill.stages.clean.dialogue import CleanDialogue
    from corpusmill.stages.clean.language import Language
    from corpusmill.stages.clean.latex import CleanLatex
    from corpusmill.stages.clean.lines import CleanLines
    from corpusmill.stages.clean.normalize import Normalize
    from corpusmill.stages.clean.synthetic import CleanSynthetic
    from corpusmill.stages.clean.wiki import CleanWiki
    from corpusmill.stages.dedup.exact import ExactDedup
    from corpusmill.stages.dedup.lines import LineDedup
    from corpusmill.stages.dedup.minhash import MinHash
    from corpusmill.stages.dedup.semantic import SemanticDedup
    from corpusmill.stages.dedup.simhash import SimHash
    from corpusmill.stages.dedup.substrings import SubstringDedup
    from corpusmill.stages.evaluation.decontaminate import Decontaminate
    from corpusmill.stages.evaluation.holdout import Holdout
    from corpusmill.stages.extract import Extract
    from corpusmill.stages.generation.judge import Judge
    from corpusmill.stages.generation.rewrite import Rewrite
    from corpusmill.stages.learned.classifier import Classifier
    from corpusmill.stages.learned.importance import Importance
    from corpusmill.stages.learned.perplexity import Perplexity
    from corpusmill.stages.learned.rating import Rating
    from corpusmill.stages.learned.select import Select
    from corpusmill.stages.learned.topics import Topics
    from corpusmill.stages.quality.c4 import C4
    from corpusmill.stages.quality.code_quality import CodeQuality
    from corpusmill.stages.quality.fineweb_quality import FinewebQuality
    from corpusmill.stages.quality.formulas import Formulas
    from corpusmill.stages.quality.gopher_quality import GopherQuality
    from corpusmill.stages.quality.gopher_repetition import GopherRepetition
    from corpusmill.stages.safety.erase import Erase
    from corpusmill.stages.safety.license import License
    from corpusmill.stages.safety.opt_out import OptOut
    from corpusmill.stages.safety.pii import Pii
    from corpusmill.stages.safety.toxicity import Toxicity
    from corpusmill.stages.safety.url_filter import UrlFilter

# The module and class of each stage, in the order in which they usually run.
_CLASSES = {
    "extract": "extract:Extract",
    "clean_book": "clean.book:CleanBook",
    "clean_code": "clean.code:CleanCode",
    "clean_latex": "clean.latex:CleanLatex",
    "clean_wiki": "clean.wiki:CleanWiki",
    "clean_dialogue": "clean.dialogue:CleanDialogue",
    "clean_synthetic": "clean.synthetic:CleanSynthetic",
    "normalize": "clean.normalize:Normalize",
    "language": "clean.language:Language",
    "clean_lines": "clean.lines:CleanLines",
    "gopher_repetition": "quality.gopher_repetition:GopherRepetition",
    "rating": "learned.rating:Rating",
    "gopher_quality": "quality.gopher_quality:GopherQuality",
    "c4": "quality.c4:C4",
    "fineweb_quality": "quality.fineweb_quality:FinewebQuality",
    "code_quality": "quality.code_quality:CodeQuality",
    "formulas": "quality.formulas:Formulas",
    "classifier": "learned.classifier:Classifier",
    "perplexity": "learned.perplexity:Perplexity",
    "importance": "learned.importance:Importance",
    "select": "learned.select:Select",
    "judge": "generation.judge:Judge",
    "rewrite": "generation.rewrite:Rewrite",
    "license": "safety.license:License",
    "opt_out": "safety.opt_out:OptOut",
    "pii": "safety.pii:Pii",
    "toxicity": "safety.toxicity:Toxicity",
    "url_filter": "safety.url_filter:UrlFilter",
    "erase": "safety.erase:Erase",
    "decontaminate": "evaluation.decontaminate:Decontaminate",
    "exact_dedup": "dedup.exact:ExactDedup",
    "minhash": "dedup.minhash:MinHash",
    "simhash": "dedup.simhash:SimHash",
    "semantic_dedup": "dedup.semantic:SemanticDedup",
    "line_dedup": "dedup.lines:LineDedup",
    "substring_dedup": "dedup.substrings:SubstringDedup",
    "holdout": "evaluation.holdout:Holdout",
    "topics": "learned.topics:Topics",
}


class _BuiltIn(Mapping[str, type[Stage]]):
    def __getitem__(self, title: str) -> type[Stage]:
        module, name = _CLASSES[title].split(":")
        return getattr(import_module(f"{__name__}.{module}"), name)

    def __iter__(self) -> Iterator[str]:
        return iter(_CLASSES)

    def __len__(self) -> int:
        return len(_CLASSES)


BUILT_IN = _BuiltIn()


def __getattr__(name: str) -> Any:
    for title, place in _CLASSES.items():
        if place.endswith(f":{name}"):
            return BUILT_IN[title]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return ["BUILT_IN", "Stage", *(place.partition(":")[2] for place in _CLASSES.values())]
