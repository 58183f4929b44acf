"""The `calculator` tool: decimal arithmetic. The expression is parsed and never run."""

import ast
import decimal
import operator
import re
from collections.abc import Callable
from decimal import Decimal

from runner.core.messages import Json
from runner.engine.run import Run
from runner.engine.tool import Tool, ToolError
from runner.formats.json_schema import full_schema
from runner.plugin.tool_declaration import Declaration

_LONGEST = 1000
_DIGITS = 50
_CONTEXT = decimal.Context(_DIGITS, decimal.ROUND_HALF_UP, Emin=-999, Emax=999)
_CONTEXT.traps[decimal.Underflow] = True
_SIGNS = str.maketrans({"^": "**", "×": "*", "÷": "/", "−": "-", "\n": " "})
_KNOWN = (
    "numbers, + - * / ^, // and % (remainder), brackets, pi, sqrt, abs, round, floor, ceil, min, max, ln, log10, exp"
)
_OPERATORS: dict[type, Callable[..., Decimal]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    # Decimal's own round toward zero.
    ast.FloorDiv: lambda a, b: a // b - (a % b * b < 0),
    ast.Mod: lambda a, b: a % b + b * (a % b * b < 0),
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[..., Decimal]] = {
    "sqrt": Decimal.sqrt,
    "ln": Decimal.ln,
    "log10": Decimal.log10,
    "exp": Decimal.exp,
    "abs": abs,
    "min": min,
    "max": max,
    "round": lambda number, places=0: number.quantize(Decimal(1).scaleb(-places)),
    "floor": lambda number: number.to_integral_value(decimal.ROUND_FLOOR),
    "ceil": lambda number: number.to_integral_value(decimal.ROUND_CEILING),
}
_PI = Decimal("3.1415926535897932384626433832795028841971693993751")


def build(tool: Declaration) -> list[Tool]:
    parameters = full_schema({"expression": {"type": "string", "description": "Such as (19.90 + 5) * 1.2"}})
    return [Tool(tool.spec(f"Work out a sum. It knows {_KNOWN}.", parameters), _calculate)]


async def _calculate(run: Run, args: Json) -> str:
    text = args["expression"].translate(_SIGNS).strip()
    if len(text) > _LONGEST:
        raise ToolError(f"An expression can have at most {_LONGEST:,} characters.")
    # Read as a remainder, 100 + 15% - 3 would get a wrong answer that looks right.
    if re.search(r"%\s*([-+*/)]|$)", text):
        raise ToolError("% gives a remainder. Write a percentage as a decimal: 15% is 0.15.")
    try:
        with decimal.localcontext(_CONTEXT) as context:
            result = _value(ast.parse(text, mode="eval").body, text)
            if not result.is_finite():
                raise decimal.InvalidOperation
            # The spare digits absorb rounding, so that 1/3*3 is 1.
            context.prec = _DIGITS - 10
            result = (result + 0).normalize()
            return f"{result:f}" if abs(result.adjusted()) < context.prec else str(result)
    except ZeroDivisionError:
        raise ToolError("It divides by zero.") from None
    except (decimal.Overflow, decimal.Underflow):
        raise ToolError("A number in it is too large or too small.") from None
    except ArithmeticError:
        raise ToolError("It has no answer that can be given as a number.") from None
    except (SyntaxError, ValueError, TypeError, LookupError, RecursionError, MemoryError):
        raise ToolError(f"It cannot be read. Use only {_KNOWN}, with no units or thousands separators.") from None


def _value(node: ast.expr, text: str) -> Decimal:
    match node:
        case ast.Constant(value=number) if type(number) in (int, float):
            # From the text, since the parser has already rounded it to binary.
            return +Decimal(ast.get_source_segment(text, node) or "")
        case ast.Name(id="pi"):
            return _PI
        case ast.UnaryOp(op=sign, operand=operand):
            return _OPERATORS[type(sign)](_value(operand, text))
        case ast.BinOp(left=left, op=sign, right=right):
            return _OPERATORS[type(sign)](_value(left, text), _value(right, text))
        case ast.Call(func=ast.Name(id=name), args=inside, keywords=[]):
            return _FUNCTIONS[name](*(_value(one, text) for one in inside))
    raise ValueError(text)
