"""The process that parses PDF and DOCX files for an `Extractor`.

It reads pickled requests from standard input, and answers each with a line of JSON.
"""

import faulthandler
import json
import pickle
import sys

from adept.errors import InvalidInput
from adept.readers.documents.extractor import MOST_CHARACTERS, MOST_MEMORY, READY
from adept.readers.documents.pdf import pdf_text
from adept.readers.documents.word import word_text

_PARSERS = {"PDF": pdf_text, "DOCX": word_text}


def main() -> None:
    _limit_memory()
    replies, sys.stdout = sys.stdout, sys.stderr  # What a library prints must not pass for a reply.
    print(READY, file=replies, flush=True)
    while True:
        try:
            kind, content, seconds = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        # This watchdog ends the process even inside C code, and even if the parent has died.
        faulthandler.dump_traceback_later(seconds, exit=True)
        reply = _parse(kind, content)
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(reply), file=replies, flush=True)


def _parse(kind: str, content: bytes) -> dict[str, str]:
    try:
        # One character past the limit is enough for the parent to refuse the file.
        return {"text": _PARSERS[kind](content)[: MOST_CHARACTERS + 1]}
    except InvalidInput as error:
        return {"error": error.message}
    except MemoryError:
        return {"error": "It needs more memory than the limit for a file. Save it again."}
    except Exception:  # A parser raises whatever a damaged file leads it to.
        return {"error": f"It is a damaged {kind} file. Save it again."}


def _limit_memory() -> None:
    if sys.platform == "linux":  # Other systems lack the limit, or do not enforce it.
        import resource

        _, ceiling = resource.getrlimit(resource.RLIMIT_AS)
        if ceiling == resource.RLIM_INFINITY or ceiling > MOST_MEMORY:
            resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, ceiling))


if __name__ == "__main__":
    main()
