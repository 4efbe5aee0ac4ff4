"""A running Designer, and a user at its page."""

import base64
import contextlib
import json
import os
import shutil
import subprocess
import sys
import urllib.error
import urllib.request

_QUIET = "--disable-background-networking", "--disable-component-update", "--disable-quic"
_PATIENCE = int(os.environ.get("HEADRACE_PATIENCE_MS", 90_000))
_LOCATE = """(canvas, [kind, name, part]) => {
  const { viewport } = canvas;
  const { scene, camera } = viewport;
  const names = (card) => [card.node?.name, card.block?.title, card.value];
  const card = kind === "card" ? scene.cards.find((one) => names(one).includes(name)) : undefined;
  const area = viewport.areaOf(card ? { card } : { value: kind === "link" ? name : undefined });
  if (!area) return null;
  camera.reveal(area);
  viewport.redraw();
  const { x, y, width, height } = camera.toScreen(area);
  const { left, top } = canvas.getBoundingClientRect();
  const across = part === "toggle" ? (card.kind === "frame" ? 10 : width - 10) : width * 0.45;
  return [left + x + across, top + y + Math.min(height / 2, 12)];
}"""


_AT_REST = """() => ![...document.querySelectorAll("dialog")].at(-1)
  ?.querySelector("[type=submit]:disabled")"""
_DROP = """(files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, data] of files)
    dataTransfer.items.add(new File([Uint8Array.from(atob(data), (x) => x.charCodeAt(0))], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def expect(locator):
    from playwright import sync_api

    sync_api.expect.set_options(timeout=_PATIENCE)
    return sync_api.expect(locator)


class Server:
    def __init__(self, folder, *arguments):
        command = sys.executable, "-P", "-m", "headrace", "design", "--port", "0", "--json"
        environment = {f"XDG_{x.upper()}_HOME": str(folder / f".{x}") for x in ("state", "config")}
        self.process = subprocess.Popen(
            [*command, "--no-browser", *map(str, arguments)],
            cwd=folder,
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            text=True,
        )
        with self.process.stdout as lines:
            self.address = json.loads(lines.readline())["address"]
        self.origin, _, self.token = self.address.partition("/?token=")

    def stop(self):
        self.process.terminate()
        return self.process.wait(30)

    def request(self, path, body=None, **headers):
        """The status and the body."""
        headers = {"Authorization": f"Bearer {self.token}"} | headers
        data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        request = urllib.request.Request(self.origin + path, data, headers)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            response = opener.open(request)
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            return response.status, response.read()

    def ask(self, verb, /, **arguments):
        return json.loads(self.request(f"/_/ask/{verb}", arguments)[1])

    def job(self, verb, /, **arguments):
        """Its last line, which has a `result` or an `error`."""
        return json.loads(self.request(f"/_/job/{verb}", arguments)[1].splitlines()[-1])

    def edit(self, *edits):
        revision = self.ask("status")["revision"]
        return self.ask("edit", revision=revision, scope="", title="Edit", edits=edits)


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    names = "chromium", "chromium-browser", "google-chrome"
    path = os.environ.get("HEADRACE_CHROMIUM") or next(filter(None, map(shutil.which, names)), None)
    assert path, "Install Chromium, or name it in HEADRACE_CHROMIUM."
    with sync_playwright() as playwright:
        yield (browser := playwright.chromium.launch(executable_path=path, args=_QUIET))
        browser.close()


class User:
    """Does everything with the pointer and the keys. Only finding a card asks the page."""

    def __init__(self, browser, address, width=1440, height=900, script="", **options):
        self.context = browser.new_context(viewport={"width": width, "height": height}, **options)
        self.page = page = self.context.new_page()
        page.set_default_timeout(_PATIENCE)
        self.errors, self.requests = [], []
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("request", lambda request: self.requests.append(request.url))
        page.add_init_script(script)
        page.goto(address)
        self.settle()

    def canvas(self, which=0):
        return self.page.locator("canvas.drawing").nth(which)

    def settle(self):
        """Until what was asked for has come, and is drawn."""
        self.page.locator("#page[data-idle=true] canvas.drawing[aria-busy=false]").first.wait_for()
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    def locate(self, name, kind="card", part=""):
        self.front()
        self.settle()
        point = self.canvas().evaluate(_LOCATE, [kind, name, part])
        assert point, f"There is no {kind} {name!r} among {self.cards()[:40]}."
        return point

    def cards(self, which=0):
        self.settle()
        script = "(x) => x.viewport.scene.cards.map((y) => y.node?.name ?? y.value ?? y.title)"
        return self.canvas(which).evaluate(script)

    def badges(self, which=0):
        self.settle()
        script = "(x) => [...x.viewport.marks.badges].map(([y, z]) => [y.node?.name, z.text])"
        return dict(self.canvas(which).evaluate(script))

    def click(self, name, kind="card", part="", holding=None):
        point = self.locate(name, kind, part)
        with self.holding(holding):
            self.page.mouse.click(*point)

    @contextlib.contextmanager
    def holding(self, key):
        key and self.page.keyboard.down(key)
        yield
        key and self.page.keyboard.up(key)

    def drag(self, start, end):
        mouse = self.page.mouse
        mouse.move(*start)
        mouse.down()
        mouse.move(*end, steps=4)
        mouse.up()

    def connect(self, value, card):
        self.locate(card)
        self.drag(self.locate(value, "link"), self.locate(card))

    def role(self, role, name=None):
        return self.page.get_by_role(role, name=name, exact=isinstance(name, str))

    def front(self):
        """The dialog in front, once it has had its answer; or else the page."""
        self.page.wait_for_function(_AT_REST)
        dialogs = self.role("dialog")
        return dialogs.last if dialogs.count() else self.page

    def press(self, name):
        self.front().get_by_role("button", name=name, exact=True).click()

    def tab(self, name):
        self.role("tab", name).first.click()

    def menu(self, name, item):
        self.role("button", name).click()
        self.role("menuitem", item).click()

    def keys(self, keys):
        self.front()
        self.settle()
        self.page.keyboard.press(keys)

    def field(self, label):
        return self.front().get_by_label(label, exact=True)

    def type(self, label, text):
        """In a dialog's last field, Enter also sends it."""
        self.settle()
        self.field(label).fill(text)
        self.field(label).press("Enter")

    def drop(self, *paths):
        """No pointer reaches outside the browser, so this makes the event itself."""
        self.page.evaluate(
            _DROP, [[x.name, base64.b64encode(x.read_bytes()).decode()] for x in paths]
        )

    def save(self):
        expect(self.role("dialog")).to_have_count(0)
        self.settle()
        self.press("Save")
        self.saved()

    def saved(self):
        expect(self.page.get_by_text("unsaved", exact=True)).to_have_count(0)
        expect(self.role("dialog")).to_have_count(0)

    def download(self, start):
        with self.page.expect_download() as waiting:
            start()
        return waiting.value.path()
