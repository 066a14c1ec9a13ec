"""Judges the gate's nine items. Each says what it found, and how to mend it if that is a failure."""

from collections.abc import Callable
from typing import NamedTuple

import yaml

from corpusmill.audit import wording
from corpusmill.audit.gate.inspection import Inspection
from corpusmill.audit.gate.quality import quality_filters, unexcused
from corpusmill.audit.published import Published
from corpusmill.audit.review.figures import saved_figures, stale_note
from corpusmill.audit.review.sample import SAMPLE_SIZE, draw
from corpusmill.errors import CorpusmillError
from corpusmill.mixing.budgets.budget import estimated_tokens
from corpusmill.stages.safety.licence_terms import Use, licence_problem

MOST_NEAR_COPIES, MOST_PUSHED_PAST = 0.001, 0.05  # shares of the documents
_MIX_ROUNDING = 0.001  # a mixture is made of whole documents, so it may end just short of its budget
_CURATED_KINDS = ("wiki", "book", "paper")  # edited by people, so they may go unfiltered beside other sources
_CARD_FIELDS = ("pretty_name", "license", "configs", "size_categories")
_RERUN = "Run the recipe again, which restores the files."


class Finding(NamedTuple):
    """A finding is a failure if it has a `cure`, which tells the user what to do."""

    text: str
    cure: str | None = None


def judge(item: str, run: Published, seen: Inspection) -> Finding:
    if seen.unread and item != "metadata":
        return Finding(f"Not checked, as corpus/{seen.unread[0]} cannot be read.", _RERUN)
    try:
        return _ITEMS[item](run, seen)
    except CorpusmillError as error:
        return Finding(f"Not checked: {error}", "Fix that, and check again.")


def _cure(seen: Inspection, for_the_recipe: str) -> str:
    """Return the advice for the recipe, unless someone changed the files, in which case a rerun restores them."""
    return _RERUN if any(path.startswith("data/") for path in seen.faults) else for_the_recipe


def _exact_duplicates(run: Published, seen: Inspection) -> Finding:
    found = seen.duplicates["exact"]
    if not found.later:
        return Finding(f"No two of {seen.counts_of('documents').total():,} documents have the same text.")
    return Finding(
        f"{found.later:,} documents repeat an earlier text, first {found.first}.",
        _cure(seen, "Put exact_dedup in the recipe's top-level stages, after every stage that edits text."),
    )


def _near_duplicates(run: Published, seen: Inspection) -> Finding:
    found = seen.duplicates["near"]
    share = found.involved / max(seen.counts_of("documents").total(), 1)
    text = f"{found.involved:,} documents ({share:.2%}) have a near duplicate at similarity {found.threshold} or more"
    if share < MOST_NEAR_COPIES:
        return Finding(f"{text}.")
    return Finding(
        f"{text}, first {found.first}. The share must be under {MOST_NEAR_COPIES:.1%}.",
        _cure(seen, "Put minhash in the recipe's top-level stages, after every stage that edits text."),
    )


def _quality(run: Published, seen: Inspection) -> Finding:
    sources = run.manifest["recipe"]["sources"]
    found = {source: quality_filters(run, source) for source in sources}
    filters = {source: [each.facts.label for each in own] for source, own in found.items()}
    labels = list(dict.fromkeys(label for own in filters.values() for label in own))
    if bare := [s for s, own in filters.items() if not own and not (labels and sources[s]["kind"] in _CURATED_KINDS)]:
        cure = "Add one that drops documents, such as gopher_quality, code_quality, classifier or judge."
        return Finding(f"No quality filter ran on {', '.join(bare)}.", cure)
    if broken := unexcused(run, seen.failing):
        first = broken[0]
        text = f"{len(broken):,} documents break a limit, first {first.origin} ({first.stage}: {first.reason})."
        return Finding(text, _cure(seen, f"List {first.stage} again as the last stage."))
    pushed = seen.counts_of("breaking").total()
    if pushed > MOST_PUSHED_PAST * seen.counts_of("documents").total():
        cure = f"List {seen.failing[0].stage} again, after the stages that edit text."
        return Finding(f"Later edits pushed {pushed:,} documents past a limit, more than {MOST_PUSHED_PAST:.0%}.", cure)
    excused = f", except {pushed:,} that later stages edited" if pushed else ""
    own_code = dict.fromkeys(each.facts.label for own in found.values() for each in own if not each.is_checked)
    checked = ", ".join(label for label in labels if label not in own_code)
    sentences = [f"The documents meet the limits of {checked}{excused}."] * bool(checked)
    if len(seen.failing) < pushed:
        sentences.append(f"The edits were confirmed for {len(seen.failing):,} of those.")
    sentences += [f"{label} ran, but is your own code, so it was not measured again." for label in own_code]
    return Finding(" ".join(sentences))


def _personal_data(run: Published, seen: Inspection) -> Finding:
    if not (kinds := seen.counts_of("personal")):
        return Finding("None was found in texts, URLs or metadata, and no id or origin has an e-mail address.")
    found = ", ".join(f"{kind} in {count:,}" for kind, count in kinds.most_common())
    return Finding(
        f"Unmasked: {found} documents, first {seen.firsts['personal']}.",
        _cure(seen, "Put pii, with all its kinds, after every stage that edits or creates text."),
    )


def _validation(run: Published, seen: Inspection) -> Finding:
    """Report on both the split and the benchmarks, so that a waiver for one cannot hide the other."""
    split, leaks = _split(seen), _leaks(seen)
    cures = " ".join(dict.fromkeys(filter(None, [split.cure, leaks.cure])))
    return Finding(f"{split.text} {leaks.text}", cures or None)


def _split(seen: Inspection) -> Finding:
    if not (held_out := seen.counts_of("documents")["validation"]):
        return Finding(
            "There is no validation split.", _cure(seen, "Add holdout as the last stage, or raise its share.")
        )
    if (found := seen.duplicates["split"]).later:
        text = f"{found.later:,} training documents duplicate a validation document, first {found.first}."
        return Finding(text, _cure(seen, "Make holdout the last of the recipe's top-level stages."))
    return Finding(f"None of the {held_out:,} validation documents has a duplicate in train.")


def _leaks(seen: Inspection) -> Finding:
    if seen.benchmark_errors:
        text = f"A benchmark cannot be read: {seen.benchmark_errors[0]}"
        return Finding(text, "Put it back where the run found it, or name its new place and run again.")
    if not seen.benchmarks:
        return Finding("The recipe names no benchmark to look for.")
    short = {name: len(found["too_short"]) for name, found in seen.benchmarks.items() if found["too_short"]}
    listed = ", ".join(f"{count:,} of {seen.benchmarks[name]['items']:,} in {name}" for name, count in short.items())
    unchecked = f" Items too short to check: {listed}." if short else ""
    if leaks := seen.counts_of("leaks").total():
        text = f"{leaks:,} documents contain a benchmark item, first {seen.firsts['leaks']}.{unchecked}"
        return Finding(
            text, _cure(seen, "Put decontaminate in the recipe's top-level stages, after those that edit text.")
        )
    checked = sum(found["items"] for found in seen.benchmarks.values()) - sum(short.values())
    return Finding(
        f"None of the {checked:,} items checked from {', '.join(seen.benchmarks)} is in the corpus.{unchecked}"
    )


def _tokens(run: Published, seen: Inspection) -> Finding:
    budget = run.manifest["budget"]
    if shards := [file for file in run.manifest["outputs"] if file["path"].startswith("tokens/train/")]:
        tokens = sum(file.get("rows", 0) for file in shards if file["path"] not in seen.faults)
        has = f"{wording.rough(tokens)} training tokens"
    else:
        has = f"About {wording.rough(tokens := estimated_tokens(seen.counts_of('bytes')['train']))} training tokens"
    if not (needed := budget["needed_tokens"]):
        return Finding(
            f"{has}, but the recipe does not say what model they are for.",
            "Add the model's size, as in budget: {parameters: 1B}.",
        )
    text = f"{has}; a model of {wording.rough(budget['parameters'])} parameters needs {wording.rough(needed)}."
    if tokens >= needed * (1 - _MIX_ROUNDING * bool(shards)):
        return Finding(text)
    if tokens and run.manifest["recipe"]["check"]["over_training"]:
        return Finding(f"{text} Over-training is declared: {needed / tokens:,.1f} passes.")
    more = "Raise mix.tokens, add data" if run.manifest["recipe"].get("mix") else "Add data"
    cure = f"{more}, state a smaller model, or declare repeated passes with check: {{over_training: true}}."
    return Finding(f"{text} That is {needed - tokens:,} short.", _RERUN if seen.faults else cure)


def _licences(run: Published, seen: Inspection) -> Finding:
    licences = seen.counts_of("licence")
    use: Use = next((step.options["use"] for step in run.steps("licensing")), "commercial")
    found = [
        f"{count:,} documents: {problem.cause}."
        for licence, count in licences.most_common()
        if (problem := licence_problem(licence, use))
    ] or run.findings.licence_problems
    if found:
        cure = "State each source's license. The license stage sets the intended use, and removes what does not fit it."
        return Finding(" ".join(found[:3]), _cure(seen, cure))
    return Finding(f"Known, and fit for {use} use: {wording.shortened(', '.join(sorted(licences)), 200)}.")


def _review(run: Published, seen: Inspection) -> Finding:
    found = saved_figures(run)
    needed = SAMPLE_SIZE if found.reviewed >= SAMPLE_SIZE else len(draw(run, SAMPLE_SIZE))  # a small run has fewer
    if found.reviewed < needed or not found.kept_but_bad:
        text = f"{found.reviewed:,} of this corpus's documents have been reviewed, and {needed} must be."
        return Finding(
            f"{text} {stale_note(found.stale)}" if found.stale else text,
            f"Label them with: corpusmill review {run.name}",
        )
    share, low, high = map(wording.percent, (found.kept_but_bad.share, found.kept_but_bad.low, found.kept_but_bad.high))
    return Finding(f"{found.reviewed:,} documents were reviewed. {share} of the kept ones were bad ({low} to {high}).")


def _metadata(run: Published, seen: Inspection) -> Finding:
    if seen.faults:
        more = f", and {len(seen.faults) - 1:,} more files have problems" if len(seen.faults) > 1 else ""
        strays = [path for path in seen.faults if all(path != file["path"] for file in run.manifest["outputs"])]
        return Finding(
            f"{next(iter(seen.faults.values()))}{more}.", f"Remove corpus/{strays[0]}." if strays else _RERUN
        )
    if (found := seen.counts_of("documents").total()) != run.manifest["counts"]["kept"]:
        return Finding(
            f"The files hold {found:,} documents, and the manifest says {run.manifest['counts']['kept']:,}.", _RERUN
        )
    if not found:
        return Finding("The corpus has no documents.", "See which stage removes them, in audit/report.html.")
    if lacking := seen.counts_of("lacks"):
        text = ", ".join(f"{count:,} documents lack {name}" for name, count in lacking.most_common())
        cure = "Add the language stage, or state each source's language." if set(lacking) == {"language"} else _RERUN
        return Finding(f"{text}, first {seen.firsts['lacks']}.", cure)
    if missing := _missing_from_the_card(run):
        return Finding(f"The data card lacks {missing}.", _RERUN)
    return Finding(f"Every document has its fields, and all {len(run.manifest['outputs']):,} files match their hashes.")


def _missing_from_the_card(run: Published) -> str | None:
    listed = {file["path"] for file in run.manifest["outputs"]}
    if missing := [name for name in ("README.md", "croissant.json") if name not in listed]:
        return f"its file {missing[0]}"
    try:
        header = next(yaml.safe_load_all(run.ask("cat_file", "corpus/README.md")), None)
    except yaml.YAMLError:
        header = None
    return next((name for name in _CARD_FIELDS if not (isinstance(header, dict) and header.get(name))), None)


_ITEMS: dict[str, Callable[[Published, Inspection], Finding]] = {
    "exact_duplicates": _exact_duplicates,
    "near_duplicates": _near_duplicates,
    "quality": _quality,
    "personal_data": _personal_data,
    "validation": _validation,
    "tokens": _tokens,
    "licences": _licences,
    "review": _review,
    "metadata": _metadata,
}
