import pytest

from stream_reduct.config.file import load_config
from stream_reduct.errors import InputError

CONFIG = """{top}
[tables.loans]
label = "y"
{table}
[tables.loans.attributes]
age = {age}
"""


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"top": 'name = "my team"'}, "name: use 1 to 100 letters, digits, . _ or -"),
        ({"top": "web = { prot = 1 }"}, "web: there is no setting `prot`"),
        ({"top": "name ="}, "Invalid value (at line 1, column 7)"),
        ({"table": "windw = 5"}, "table 'loans': there is no setting `windw`"),
        ({"table": "radius = 2"}, "table 'loans', radius: expected `float` <= 1.0"),
        (
            {"table": 'label_type = "x"'},
            "table 'loans', label_type: 'x' is not one of the choices: categorical, numeric",
        ),
        (
            {"age": '{ type = "x" }'},
            "table 'loans', attribute 'age', type: 'x' is not one of the choices: "
            "categorical, numeric",
        ),
        ({"table": 'window = "0s"'}, "table 'loans': window must be above zero"),
        ({"age": "{}"}, "table 'loans', attribute 'age': `type` is missing"),
        (
            {"age": '"numeric"'},
            "table 'loans', attribute 'age': write it as "
            '{ type = "categorical" } or { type = "numeric" }',
        ),
        (
            {"age": '{ type = "numeric", cuts = [2, 1] }'},
            "table 'loans', attribute 'age': cuts must rise",
        ),
    ],
)
def test_an_error_names_its_place(tmp_path, parts, message):
    path = tmp_path / "config.toml"
    path.write_text(
        CONFIG.format(**{"top": "", "table": "", "age": '{type="categorical"}'} | parts)
    )
    with pytest.raises(InputError) as raised:
        load_config(path)
    assert str(raised.value) == f"{path}: {message}"
