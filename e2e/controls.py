"""The chat's controls, found by their accessible names, in whatever page holds them."""


def button(within, name, *, exact=True):
    return within.get_by_role("button", name=name, exact=exact)


def press(within, name):
    button(within, name).click()


def say(page, text):
    page.get_by_role("textbox", name="Message").fill(text)
    press(page, "Send")


def retype(field, text):
    """Key by key, because over WebDriver BiDi `fill` adds to what a number field holds."""
    field.clear()
    field.press_sequentially(text)
