"""The methods and benchmarks that jobs can name."""

from fastapi import APIRouter

from adept.evaluation.registry import benchmarks
from adept.methods import methods
from adept.schemas.common import Described, Page

router = APIRouter(tags=["methods and benchmarks"])


@router.get("/methods")
def list_methods() -> Page[Described]:
    """Each method, with the JSON Schema of its `params`."""
    return Page(
        data=[
            Described(
                name=name, description=m.description, json_schema=m.params.model_json_schema()
            )
            for name, m in methods().items()
        ]
    )


@router.get("/benchmarks")
def list_benchmarks() -> Page[Described]:
    """Each benchmark, with the JSON Schema of its options."""
    return Page(
        data=[
            Described(
                name=name, description=b.description, json_schema=b.options.model_json_schema()
            )
            for name, b in benchmarks().items()
        ]
    )
