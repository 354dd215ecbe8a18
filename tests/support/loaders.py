from textwrap import dedent

LOADER = '[exports.rates]\nloader = "loaders/rates.py:load"\n'
PARTITIONED = LOADER + 'partitioner = "loaders/rates.py:partition"\n'


def write_code(project, code, path="loaders/rates.py"):
    file = project.folder / path
    file.parent.mkdir(exist_ok=True)
    file.write_text("import world\n" + dedent(code), encoding="utf-8")


def set_up(project, code, tables=LOADER, **options):
    write_code(project, code)
    project.configure(tables, **options)


def last_run(project, name="rates"):
    return project.report("status", name, "--run", project.report("status", name)["last_run"]["run"])


def causes(project, name="rates"):
    return [problem["cause"] for problem in reversed(project.report("status", name)["problems"])]


def values(rows):
    return [{name: value for name, value in row.items() if not name.startswith("_")} for row in rows]
