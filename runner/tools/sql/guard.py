"""Keeps a model's query on PostgreSQL or MySQL to one SELECT over the given tables.

Whatever sqlglot might read otherwise than the server does is refused, or taken out, before it is parsed.
"""

import logging
import re
from collections.abc import Sequence
from itertools import pairwise

import sqlglot
from sqlglot import exp

# sqlglot would load them on use, and let other threads parse with one that is half made.
from sqlglot.dialects import mysql, postgres  # noqa: F401
from sqlglot.errors import ParseError, SqlglotError

from runner.core.text import shorten
from runner.tools.sql.functions import FUNCTIONS, SYNTAX
from runner.tools.sql.select_only import other_function, single_select
from runner.tools.sql.session import Refusal, TableInfo, other_table, read_only
from runner.tools.sql.tokens import Dialect, Token, code_of, quoted, replaced, tokenize

# Its warnings quote the query, and would reach the terminal.
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)

_SIGNS = {"postgres": "(),.*+-/<>=~!%^&|[]:@#?", "mysql": "(),.*+-/<>=~!%^&|"}
# TABLE x is short for a SELECT, which sqlglot does not see everywhere.
_REFUSED_WORDS = {"postgres": ("TABLE",), "mysql": ("TABLE", "PROCEDURE")}
_LOCKS = {("FOR", "UPDATE"), ("FOR", "SHARE"), ("FOR", "NO"), ("FOR", "KEY"), ("LOCK", "IN")}
_CATALOG_TYPE = re.compile(r"reg(class|proc|procedure|oper|operator|type|role|namespace|collation)", re.IGNORECASE)
_PLAIN_TEXT = re.compile(r"'[^'\\]*'")
_Edit = tuple[int, int, str]


def confined(sql: str, dialect: Dialect, tables: Sequence[TableInfo]) -> str:
    """The query as it is to be sent. Raises Refusal."""
    comments = [token for token in tokenize(sql, dialect) if token.kind == "comment"]
    if dialect == "mysql" and any(re.match(r"/\*M?!", token.text) for token in comments):
        raise Refusal("a comment that starts with /*! is not allowed, since MySQL runs it.")
    sql = replaced(sql, [(token.start, token.end, " ") for token in comments])
    sql = single_select(sql, dialect)
    code = code_of(sql, dialect)
    _check_tokens(code, dialect)
    tree = _parsed(sql, code, dialect)
    for node in tree.walk():
        if isinstance(node, exp.DML | exp.DDL | exp.Into | exp.Command | exp.Lock):
            raise read_only()
        # A table's name is also the type of its rows.
        if isinstance(node, exp.DataType) and node.this == exp.DataType.Type.USERDEFINED:
            raise Refusal(f"the type {shorten(node.sql(dialect), 60)} is not allowed. Cast to a standard type.")
    _check_calls(code, tree, dialect)
    return replaced(sql, _check_tables(tree, dialect, tables))


def _check_tokens(code: Sequence[Token], dialect: Dialect) -> None:
    for token, after in pairwise([*code, Token("space", "", -1)]):
        touches = token.end == after.start
        if (token.key, after.key) in _LOCKS:
            raise Refusal("a query may not lock rows, since this tool is read-only.")
        if token.key in _REFUSED_WORDS[dialect] or (token.kind != "text" and _CATALOG_TYPE.fullmatch(token.name)):
            raise Refusal(f"{token.text} is not allowed. Write a plain SELECT.")
        is_unclear = (
            (token.kind == "sign" and token.text[0] not in _SIGNS[dialect])
            or (token.kind == "word" and any(letter.isspace() for letter in token.text))
            or (dialect, token.key, after.key) == ("mysql", "VALUE", "FOR")
            # After E'...', PostgreSQL reads a second text by the same rules.
            or (token.kind == after.kind == "text")
            or (touches and token.kind == "number" and after.kind in ("word", "number"))
            or (touches and (token.key, after.key) in (("-", "-"), ("U", "&")))
        )
        if is_unclear:
            written = shorten(f"{token.text}{'' if touches else ' '}{after.text}", 60)
            raise Refusal(f"{written} is not allowed, since it cannot be checked. Write it more plainly.")


def _parsed(sql: str, code: Sequence[Token], dialect: Dialect) -> exp.Expr:
    # Texts with escapes are blanked, at the same length, so that only one tokenizer decides where they end.
    odd = (token for token in code if token.kind == "text" and not _PLAIN_TEXT.fullmatch(token.text))
    plain = replaced(sql, [(token.start, token.end, f"'{'x' * (len(token.text) - 2)}'") for token in odd])
    try:
        (tree,) = sqlglot.parse(plain, read=dialect)
    except ParseError as error:
        near = f" near '{shorten(str(error.errors[0]['highlight']), 60)}'" if error.errors else ""
        raise Refusal(f"the query cannot be read{near}. Correct it, or write it more plainly.") from None
    except (SqlglotError, RecursionError, ValueError, LookupError, AttributeError, TypeError):
        raise Refusal("the query cannot be read. Write it more plainly.") from None
    if not isinstance(tree, exp.Query | exp.Values):
        raise Refusal("only a SELECT is allowed, since this tool is read-only.")
    return tree


def _check_calls(code: Sequence[Token], tree: exp.Expr, dialect: Dialect) -> None:
    """Goes by the tokens, since the tree has a function's meaning rather than its name."""
    # As in  WITH days(day) AS ...
    aliases = {one.this.meta.get("start") for one in tree.find_all(exp.TableAlias) if one.this and one.columns}
    for at, (token, after) in enumerate(pairwise(code)):
        if after.key != "(" or token.kind not in ("word", "quoted") or token.start in aliases:
            continue
        schema = code[at - 2].text if at > 1 and code[at - 1].key == "." else ""
        is_known = token.text.lower() in FUNCTIONS[dialect] or token.text.lower() in SYNTAX
        if not is_known or (schema and (dialect, schema.lower()) != ("postgres", "pg_catalog")):
            raise other_function(f"{schema}.{token.name}" if schema else token.name)


def _check_tables(tree: exp.Expr, dialect: Dialect, tables: Sequence[TableInfo]) -> list[_Edit]:
    """Returns edits that rename each WITH query, so that no server can take one for a table of the same name."""
    allowed = {(one.schema, one.name) for one in tables} | {("", one.name) for one in tables if not one.needs_schema}
    new_names = {
        id(one): quoted(f"with{number}:{one.alias[:12]}:", dialect) for number, one in enumerate(tree.find_all(exp.CTE))
    }
    edits = [(*_span(one.args["alias"].this), new_names[id(one)]) for one in tree.find_all(exp.CTE)]
    for table in tree.find_all(exp.Table):
        # Each function is checked by its name.
        if isinstance(table.this, exp.Func) or table.args.get("rows_from"):
            continue
        parts = [_folded(part, dialect) for part in table.parts]
        if len(parts) == 1 and (query := _with_query(table, parts[0], dialect)):
            alias = "" if table.args.get("alias") else f" AS {table.this.sql(dialect)}"
            edits.append((*_span(table.this), new_names[id(query)] + alias))
        elif dialect == "mysql" and len(parts) == 1 and parts[0].upper() == "DUAL" and not table.this.quoted:
            continue
        elif len(parts) > 3 or tuple(["", *parts][-2:]) not in allowed:
            raise other_table(".".join(parts), tables)
    return edits


def _span(name: exp.Expr) -> tuple[int, int]:
    if "start" not in name.meta:
        raise Refusal("the query cannot be read. Give each WITH query a plain name.")
    return name.meta["start"], name.meta["end"] + 1


def _folded(name: exp.Expr, dialect: Dialect) -> str:
    """The name as the server looks it up. PostgreSQL lowers only A to Z."""
    if not isinstance(name, exp.Identifier):
        raise Refusal("the name of a table cannot be read. Write it more plainly.")
    return name.name if name.quoted or dialect == "mysql" else name.name.encode().lower().decode()


def _with_query(table: exp.Table, name: str, dialect: Dialect) -> exp.CTE | None:
    """The WITH query that a name means where it stands."""
    fold = str.lower if dialect == "mysql" else str
    inner: exp.Expr = table
    while outer := inner.parent:
        if isinstance(outer, exp.With):
            visible = outer.expressions if outer.args.get("recursive") else outer.expressions[: inner.index or 0]
        else:
            clauses = (one for one in outer.iter_expressions() if isinstance(one, exp.With) and one is not inner)
            visible = [query for clause in clauses for query in clause.expressions]
        for query in visible:
            if isinstance(query, exp.CTE) and fold(_folded(query.args["alias"].this, dialect)) == fold(name):
                return query
        inner = outer
    return None
