import subprocess
import sys

SCRIPT = "import atexit, sys, runner.cli; atexit.register(lambda: print(*sys.modules)); runner.cli.main()"


def test_a_csv_table_loads_nothing_that_only_workbooks_and_documents_need(project):
    project.write("agents/orders.csv", "id,total\n1,£24\n".encode("utf-8-sig"))
    agent = project.agent("tools: {find: {description: Find., parameters: {id: {type: string}}, table: orders.csv}}")
    loaded = subprocess.check_output([sys.executable, "-c", SCRIPT, "validate", agent], text=True).split()
    names = {name.removeprefix("runner.formats.") for name in loaded}
    assert "tables.delimited" in names and "chardet" not in names
    assert not names & {"tables.format_codes", "tables.number_format", "tables.date_format", "documents.content"}
