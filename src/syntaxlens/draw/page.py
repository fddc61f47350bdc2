"""Reports: one HTML file that works offline, or the same content for a notebook's cell."""

import base64
import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import resources

import jinja2
from markupsafe import Markup

from syntaxlens.draw import colours, escaping
from syntaxlens.draw.downloads import file_stem
from syntaxlens.draw.style import FORMATS, Figure, figure_bytes, with_footer
from syntaxlens.draw.tables import Table
from syntaxlens.draw.terms import Term, terms_in
from syntaxlens.version import __version__

REPORT = "report.html"

_FEWEST_LISTED = 5  # sections; a page with fewer needs no list of its contents

_DARK = {colours.PAPER: "#1b2128", colours.INK: "#e3e8ee", colours.RULE: "#333d48"}
_DARK[colours.MUTED] = "#9aa7b4"


@dataclass(frozen=True)
class Picture:
    """A figure with its caption. `name` is what its files are called.

    caveat: the footer of its files and its download. A page says it once, at its top.
    subject: what the download's name says before `name`; by default the page's title.
    """

    name: str
    figure: Figure
    caption: str = ""
    caveat: str = ""
    subject: Sequence[str] = ()

    def with_footer(self) -> Figure:
        return with_footer(self.figure, self.caveat)

    @cached_property
    def svg(self) -> bytes:
        """Drawn once, for the page, the download and the file."""
        drawn = figure_bytes(self.with_footer(), "svg")
        self.figure.set_layout_engine(None)  # the layout is found; an engine would draw twice
        return drawn

    def files(self, formats: Sequence[str] = FORMATS) -> dict[str, bytes | str]:
        svg = self.svg  # first, as it adds the footer
        return {
            f"figures/{self.name}.{suffix}": (
                svg if suffix == "svg" else figure_bytes(self.figure, suffix)
            )
            for suffix in formats
        }


@dataclass(frozen=True)
class Section:
    """A heading over tables, pictures and paragraphs. A `str` is text; only `Markup` is HTML."""

    title: str
    items: Sequence[Table | Picture | str]


@dataclass(frozen=True)
class Answer:
    """A question and its answer. section: the title of the section that holds the evidence.

    short: the answer in a line or two, for the first screen.
    """

    question: str
    text: str
    section: str = ""
    short: str = ""


@dataclass(frozen=True)
class Page:
    """finding: the result in a sentence, which opens the page.
    caveats: what must be read with it.
    facts: what made the figures, such as the signature; they close the page.
    details: further sentences, under the finding.
    scripts: names of files in `assets`. A notebook gets none.
    answers: for a page with several questions; they follow the finding.
    names: the user's own, of models, runs and data, which are not explained as terms of ours.
    """

    title: str
    finding: str
    sections: Sequence[Section]
    caveats: Sequence[str] = ()
    facts: Mapping[str, str] = field(default_factory=dict)
    details: Sequence[str] = ()
    scripts: Sequence[str] = ()
    answers: Sequence[Answer] = ()
    names: Sequence[str] = ()

    def to_html(self) -> str:
        script = "\n".join(map(asset, self.scripts))
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        parts = {"body": self._body(linked=True), "script": Markup(script)}
        return str(render("report.html", title=self.title, script_hash=digest, **parts))

    def files(self) -> dict[str, bytes | str]:
        """By name, the report and each of its figures."""
        files: dict[str, bytes | str] = {REPORT: self.to_html()}
        for section in self.sections:
            for item in section.items:
                if isinstance(item, Picture):
                    files |= item.files()
        return files

    def to_fragment(self) -> str:
        """For `_repr_html_`: no script, no ids, and styles that reach nothing outside it."""
        return str(self._body(linked=False))

    def _body(self, *, linked: bool) -> Markup:
        """linked: whether sections have ids, for the answers and the contents to point at."""
        opening, *of_answers = self._new_terms()
        titles = [section.title for section in self.sections]
        return render(
            "page.html",
            page=self,
            sections=[(part.title, [*map(self._item_html, part.items)]) for part in self.sections],
            linked=linked,
            titles=titles,
            has_contents=linked and len(titles) >= _FEWEST_LISTED,
            terms=opening,
            answers=zip(self.answers, of_answers, strict=True),
            style=Markup(asset("page.css")),
            version=__version__,
        )

    def _new_terms(self) -> Iterator[list[Term]]:
        """Those of the opening, and then those that each answer is the first to use."""
        opening = [self.title, self.finding, *self.caveats, *self.details]
        opening += [f"{own.question} {own.short}" for own in self.answers if own.short]
        explained: list[Term] = []
        for texts in (opening, *([answer.question, answer.text] for answer in self.answers)):
            new = [term for term in terms_in(texts, self.names) if term not in explained]
            explained += new
            yield new

    def _item_html(self, item: Table | Picture | str) -> Markup:
        if isinstance(item, Table):
            return Markup(item.to_html())
        if isinstance(item, Picture):
            return _picture_html(item, file_stem(*item.subject or [self.title], item.name))
        if isinstance(item, Markup):
            return item
        return Markup("<p>{}</p>").format(escaping.visible(item))


@cache
def asset(name: str, package: str = "syntaxlens.draw") -> str:
    return (resources.files(package) / "assets" / name).read_text(encoding="utf-8")


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FunctionLoader(asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: escaping.visible(value) if type(value) is str else value,
    )


def render(template: str, **values: object) -> Markup:
    """Fill a template from `assets`; every value but `Markup` is escaped."""
    return Markup(_templates().get_template(template).render(values))


def download_button(
    kind: str, subject: Sequence[str] = (), caveats: Sequence[str] = (), about: str = ""
) -> Markup:
    """For `widgets.js`, which saves the picture beside it under its heading.

    kind, subject: name the file. about, caveats: are written under the picture.
    """
    file, caveat = f"{file_stem(*subject, kind)}.svg", " ".join(caveats)
    return render("download.html", kind=kind, file=file, about=about, caveat=caveat)


def drawing_html(
    kind: str,
    title: str,
    svg: str,
    subject: Sequence[str] = (),
    caveats: Sequence[str] = (),
    about: str = "",
    caption: str = "",
) -> Markup:
    """A tree or a matrix under its title, with a `download_button`.

    caption: stands under it, on the page and in the download.
    """
    button = download_button(kind, subject, caveats, about)
    texts = {"title": title, "caption": caption}
    return render("drawing.html", kind=kind, svg=Markup(svg), button=button, **texts)


def _picture_html(picture: Picture, stem: str) -> Markup:
    """The page hides the footer and follows the reader's theme; the download does neither."""
    svg, figure = re.sub(r"\s*\n\s*", " ", picture.svg.decode()), picture.figure
    width, height = figure.get_figwidth(), figure.get_figheight() - figure.footer_inches
    return render(
        "picture.html",
        picture=picture,
        file=f"{stem}.svg",
        width=round(width * 130),
        shape=f"{width:.3f} / {height:.3f}",
        shown=base64.b64encode(_follow_theme(svg).encode()).decode(),
        saved=base64.b64encode(svg.encode()).decode(),
    )


def _follow_theme(svg: str) -> str:
    """Add rules for dark screens."""
    rules = "".join(
        f'[style*="{paint}: {light}"]{{{paint}:{dark}!important}}'
        for light, dark in _DARK.items()
        for paint in ("fill", "stroke")
    )
    style = f"<style>@media screen and (prefers-color-scheme:dark){{{rules}}}</style>"
    return svg.replace("</svg>", f"{style}</svg>")
