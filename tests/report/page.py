"""A report as its reader meets it: text, elements and the files it offers."""

import base64
import csv
import io
from functools import cache
from html.parser import HTMLParser


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.markup, self.elements, self._texts = markup, [], []
        self.feed(markup)
        self.text = " ".join("".join(self._texts).split())
        self.files = [
            (attributes["download"], base64.b64decode(attributes["href"].split(",")[1]))
            for _, attributes in self.elements
            if "download" in attributes
        ]

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.lasttag != "style":
            self._texts.append(data)

    def saved(self, suffix):
        return {name: data for name, data in self.files if name.endswith(suffix)}

    def table(self, name):
        text = self.saved(".csv")[f"{name}.csv"].decode("utf-8-sig")
        return list(csv.DictReader(io.StringIO(text, newline="")))


@cache
def page_of(study):
    return Page(study().report())
