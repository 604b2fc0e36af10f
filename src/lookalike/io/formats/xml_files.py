"""Parsing untrusted XML. Entities are neither expanded nor fetched."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, TypeVar

from lookalike.core.definitions import defer_pattern
from lookalike.core.errors import LookalikeError
from lookalike.io import limits

T = TypeVar("T")

# XML forbids control characters, even as character references, but real corpora have them.
_CONTROL_CHARACTER = defer_pattern(
    rb"[\x00-\x08\x0b\x0c\x0e-\x1f]"
    rb"|&#(?:0*(?:[0-8]|1[124-9]|2[0-9]|3[01])|x0*(?:[0-8bcefBCEF]|1[0-9a-fA-F]));"
)
_OPEN_REFERENCE = defer_pattern(rb"&[#\w]*\Z")
_PARSER_OPTIONS: dict[str, Any] = {
    "huge_tree": True,
    "resolve_entities": False,
    "load_dtd": False,
    "no_network": True,
}
_ENTITY_MESSAGE = "{} uses XML entities of its own, which are never expanded. Write them out."


def parse_xml(data: bytes, location: object) -> Any:
    """Return the root element of `data`."""
    (root,) = stream_xml(lambda: [data], location, lambda root, is_complete: [root] * is_complete)
    return root


def stream_xml(
    open_blocks: Callable[[], Iterable[bytes]],
    location: object,
    extract_items: Callable[[Any, bool], Iterable[T]],
    root_tags: Sequence[str] | None = None,
) -> Iterator[T]:
    """Yield the items of `extract_items(root, is_complete)`, which is called as the tree grows.

    That function bounds memory by removing the elements that it has read. With `root_tags`,
    parsing is faster, and a tree with another root is passed only when it is complete.
    """
    from lxml import etree

    item_count = 0
    try:
        try:
            for root, is_complete in _iter_trees(open_blocks(), location, root_tags):
                for item in extract_items(root, is_complete):
                    yield item
                    item_count += 1
        except etree.XMLSyntaxError:
            trees = _iter_trees(_remove_control_characters(open_blocks()), location, root_tags)
            items = (item for tree in trees for item in extract_items(*tree))
            yield from islice(items, item_count, None)
    except etree.XMLSyntaxError as error:
        if b"<!ENTITY" in next(iter(open_blocks()), b""):
            raise LookalikeError(_ENTITY_MESSAGE.format(location)) from None
        if "depth" in error.msg:
            raise limits.make_depth_error(location, limits.MAX_XML_DEPTH) from None
        raise LookalikeError(
            f"{location}, line {error.lineno}: this is not well-formed XML. Fix or remove the file."
        ) from None


def _iter_trees(
    blocks: Iterable[bytes], location: object, root_tags: Any
) -> Iterator[tuple[Any, bool]]:
    """Yield the root, and whether it is complete, after each block."""
    from lxml import etree

    blocks = iter(blocks)
    head = list(islice(blocks, 2))
    if len(head) < 2:
        root = etree.fromstring(b"".join(head), etree.XMLParser(**_PARSER_OPTIONS))
        yield _reject_entities(root, location), True
        return
    parser: Any = etree.XMLPullParser(["start"], tag=root_tags, **_PARSER_OPTIONS)
    root = None
    for block in chain(head, blocks):
        parser.feed(block)
        for _, element in parser.read_events():
            root = element.getroottree().getroot()
        if root is not None:
            yield _reject_entities(root, location), False
    yield _reject_entities(parser.close(), location), True


def _reject_entities(root: Any, location: object) -> Any:
    """Return `root`, or raise LookalikeError if its document declares or uses an entity."""
    from lxml import etree

    dtd = root.getroottree().docinfo.internalDTD
    if dtd is not None and (dtd.entities() or next(root.iter(etree.Entity), None) is not None):
        raise LookalikeError(_ENTITY_MESSAGE.format(location))
    return root


def _remove_control_characters(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield `blocks` without leading whitespace, and with spaces for control characters."""
    remainder = b""
    for index, block in enumerate(blocks):
        block = _CONTROL_CHARACTER.sub(b" ", remainder + block)
        # A character reference may continue in the next block.
        match = _OPEN_REFERENCE.search(block, max(len(block) - 20, 0))
        block, remainder = (block[: match.start()], match[0]) if match else (block, b"")
        yield block if index else block.lstrip()
    yield from filter(None, [remainder])
