"""The core tests of the SDK and the chat, unchanged, in a stock Firefox over WebDriver BiDi."""

import shutil
import sys

import pytest

from e2e.tools import UV, run
from scripts.chromium import is_root_on_debian

# Playwright 1.66 sends `emulation.setMediaFeaturesOverride` for each new profile, which Firefox 153 does not know.
# So these tests run in a pytest of their own, on an earlier version.
PLAYWRIGHT = "playwright==1.62.0"

CORE = {
    "test_sdk.py": [
        "test_the_manuals_first_page_works_as_written_and_loads_little",
        "test_a_result_survives_a_dropped_socket_and_a_restart_and_runs_once",
        "test_a_reload_in_mid_call_is_unknown_and_the_app_keeps_its_id",
        "test_whatever_a_handler_returns_is_ok_and_a_bad_command_is_set_aside_alone",
        "test_iframes_pair_in_any_load_order_and_after_a_restart_but_only_with_a_parent_they_allow",
        "test_tabs_that_open_at_once_are_one_visitor",
    ],
    "test_chat.py": [
        "test_a_reply_streams_can_be_stopped_and_a_failure_can_be_retried",
        "test_under_a_strict_policy_a_hostile_reply_stays_text_and_fetches_nothing",
        "test_the_hosts_styles_and_shortcuts_and_an_input_method_do_not_disturb_typing",
        "test_with_the_hub_away_a_decision_is_refused_and_a_message_waits",
    ],
    "test_chat_cards.py": [
        "test_a_card_survives_a_reload_and_runs_the_edited_arguments_which_can_be_undone",
        "test_one_card_holds_a_batch_with_a_decision_for_each_call_and_for_all",
        "test_a_failed_an_unknown_and_an_unrun_call_each_say_so",
        "test_a_slash_command_runs_from_the_keyboard_with_no_model",
    ],
    "test_exact_cards.py": ["test_a_64_bit_id_is_shown_edited_run_and_returned_exactly"],
    "test_identity.py": ["test_after_a_logout_the_page_is_nobody_until_it_gives_a_token[signOut]"],
    "test_own_interface.py": ["test_a_card_can_be_answered_while_the_page_has_a_modal_dialog_open"],
    "test_routers.py": ["test_the_turn_waits_for_the_new_routes_commands_and_state"],
}


@pytest.fixture
def firefox():
    if not shutil.which("firefox-esr") and is_root_on_debian():
        run("apt-get", "update")
        run("apt-get", "install", "--yes", "--no-install-recommends", "firefox-esr", DEBIAN_FRONTEND="noninteractive")
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    assert path, "There is no firefox-esr or firefox on the PATH. Install one."
    return path


@pytest.mark.timeout(1200)
def test_the_core_of_the_sdk_and_the_chat_works_in_firefox(firefox, tmp_path):
    run(UV, "pip", "install", "--python", sys.executable, "--target", tmp_path, PLAYWRIGHT)
    tests = [f"e2e/{file}::{name}" for file, names in CORE.items() for name in names]
    run(sys.executable, "-m", "pytest", f"--firefox={firefox}", *tests, PYTHONPATH=str(tmp_path))
