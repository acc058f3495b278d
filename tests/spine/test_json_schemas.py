from pathlib import Path

from faultlore_schemas.json_schemas import write_json_schemas

PUBLISHED = Path(__file__).parents[2] / "schemas/json"


def test_the_published_schemas_are_those_of_the_models(tmp_path):
    write_json_schemas(tmp_path)

    def contents(folder):
        return {path.name: path.read_text() for path in folder.iterdir()}

    assert contents(PUBLISHED) == contents(tmp_path), "run: make schemas"
