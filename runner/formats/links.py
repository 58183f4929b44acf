"""How a link in a document or a cell is written for a model."""


def link_text(label: str, address: str) -> str:
    """A link as Markdown writes it. One that only jumps within the document, or runs a script, is just its label."""
    shown, address = label.strip(), address.strip()
    if not shown or not address or address.lower().startswith(("#", "javascript:", "data:")):
        return label
    if shown.rstrip("/") in (address.rstrip("/"), address.removeprefix("mailto:")):
        return label
    return label.replace(shown, f"[{shown}]({address.replace(' ', '%20')})", 1)
