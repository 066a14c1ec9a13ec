"""Personal data, harm and rights."""

from corpusmill.stages.safety.license import License
from corpusmill.stages.safety.opt_out import OptOut
from corpusmill.stages.safety.pii import Pii
from corpusmill.stages.safety.toxicity import Toxicity
from corpusmill.stages.safety.url_filter import UrlFilter

__all__ = ["License", "OptOut", "Pii", "Toxicity", "UrlFilter"]
