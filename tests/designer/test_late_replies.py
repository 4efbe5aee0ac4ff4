"""The user goes on while a request is under way, or after it has failed."""

import contextlib

import numpy as np
import pytest
from support.designer import expect
from support.models import random

pytestmark = pytest.mark.designer


@contextlib.contextmanager
def delayed(user, path):
    """A request for `path` reaches the server only after the block."""
    held = []
    user.page.route(f"**/_/{path}", lambda route: held.append(route))
    with user.page.expect_response(f"**/_/{path}"):
        yield
        while not held:
            user.page.wait_for_timeout(10)
        held[0].continue_()


def test_a_cut_removes_what_it_copied(design):
    user = design("net.onnx")
    user.click("relu1")
    other = user.locate("conv2")
    with delayed(user, "ask/copy"):
        user.keys("Control+x")
        user.page.mouse.click(*other)
        expect(user.field("Name")).to_have_value("conv2")
    expect(user.role("button", "Undo: Delete 1 node")).to_be_visible()

    assert {"relu1", "conv2"} & set(user.cards()) == {"conv2"}


def test_the_click_that_ends_a_renaming_keeps_its_selection(design):
    user = design("net.onnx")
    user.click("c1", "link")
    other = user.locate("relu1")
    user.field("Name").fill("stem")
    with delayed(user, "ask/edit"):
        user.page.mouse.click(*other)
        expect(user.field("Name")).to_have_value("relu1")

    expect(user.field("X")).to_have_value("stem")
    user.settle()
    assert user.field("Name").input_value() == "relu1"


def test_an_injection_is_not_shown_beside_another_input(design, folder):
    np.save(folder / "x.npy", random(2, 3, 16, 16))
    user = design("net.onnx")
    user.tab("Inspect")
    user.click("r1", "link")
    user.press("Inject a signal")
    with delayed(user, "job/inject"):
        user.type("Replace by", "0")
        expect(user.role("region", "Inject a signal")).to_be_visible()
        user.drop(folder / "x.npy")
        expect(user.role("button", "Sample 2")).to_be_visible()
    expect(user.role("region", "Inject a signal")).to_have_count(0)
    user.settle()

    assert not user.role("region", "After the injection").count()


def test_enter_sends_a_refused_text_again(design):
    user = design("net.onnx")
    user.click("relu1")
    user.page.route("**/_/ask/edit", lambda route: route.abort(), times=1)
    user.type("Name", "again")
    expect(user.field("Name")).to_have_attribute("aria-invalid", "true")
    user.field("Name").press("Enter")

    expect(user.field("Name")).to_have_attribute("aria-invalid", "false")
    assert "again" in user.cards()
