"""XLM-R, which is RoBERTa with a multilingual vocabulary."""

from adept.encoders.families.roberta import Roberta


class XlmRoberta(Roberta):
    name = "xlm-roberta"
    title = "XLM-R"
