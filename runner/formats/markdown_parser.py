"""Makes a Markdown parser safe to share between threads."""

from markdown_it import MarkdownIt


def thread_safe(parser: MarkdownIt) -> MarkdownIt:
    """markdown-it-py lists its rules on first use, and a second thread would parse with half of that list."""
    for ruler in (parser.core.ruler, parser.block.ruler, parser.inline.ruler, parser.inline.ruler2):
        ruler.getRules()
    return parser
