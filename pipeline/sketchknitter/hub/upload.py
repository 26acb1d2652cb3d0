"""Uploading a directory to the Hugging Face Hub."""

import tempfile
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi, RepoCard, RepoUrl
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.utils import httpx

from sketchknitter.hub.card_updates import is_replaceable, merge_cards, replace_model_id
from sketchknitter.hub.cards import CARD_FILENAME, SAMPLES_FILENAME


def upload_directory(
    directory: Path,
    repo_id: str,
    private: bool,
    token: str | None,
    *,
    commit_message: str | None = None,
    create_pr: bool = False,
    delete_patterns: list[str] | None = None,
    overriding_card_keys: Collection[str] = (),
    **repo_options: Any,
) -> str:
    """Upload `directory` to `repo_id`, creating it if necessary. Return the repository's or the pull request's URL.

    The repository's other files stay, unless they match `delete_patterns`. An existing card keeps its metadata,
    except for `overriding_card_keys`, and its text if that was edited. With `private`, a public repository is rejected.
    """
    api = HfApi(token=token)
    try:
        repository, is_new = _create_repository(api, repo_id, private, repo_options)
        info = api.repo_info(repository.repo_id, repo_type=repository.repo_type)
        if private and not info.private:  # the Hub ignores `private` for a repository that exists
            raise PermissionError(
                f"{repository.repo_id} is public, so nothing was uploaded: "
                "pass private=False or --public, or make the repository private"
            )
        card_path, ignore_patterns = directory / CARD_FILENAME, []
        card = RepoCard.load(card_path)
        replace_model_id(card, repo_id, repository.repo_id)  # `repo_id` may omit the account, which loading needs
        if not is_new and CARD_FILENAME in api.list_repo_files(repository.repo_id, repo_type=repository.repo_type):
            existing = _download_card(api, repository)
            card = merge_cards(existing, card, overriding_card_keys)
            if not is_replaceable(existing):
                ignore_patterns.append(SAMPLES_FILENAME)  # the image belongs to the card
                warnings.warn(f"{repository.repo_id} keeps its card's text, which has been edited", stacklevel=1)
        card.save(card_path)
        commit = api.upload_folder(
            repo_id=repository.repo_id,
            folder_path=directory,
            repo_type=repository.repo_type,
            commit_message=commit_message,
            create_pr=create_pr,
            delete_patterns=delete_patterns,
            ignore_patterns=ignore_patterns,
        )
    except HfHubHTTPError as error:
        raise OSError(f"the Hub rejected {repo_id} {_format_http_error(error)}") from None
    except httpx.TransportError as error:
        raise ConnectionError(f"{repo_id} was not uploaded, because the connection failed: {error}") from None
    return commit.pr_url or str(repository)


def _create_repository(api: HfApi, repo_id: str, private: bool, options: dict[str, Any]) -> tuple[RepoUrl, bool]:
    """Return the repository's URL, and whether it is new. The Hub gives a new Space a placeholder card."""
    try:
        return api.create_repo(repo_id, private=private, **options), True
    except HfHubHTTPError:  # an existing repository gives one of several statuses; other errors are raised again
        return api.create_repo(repo_id, private=private, exist_ok=True, **options), False


def _download_card(api: HfApi, repository: RepoUrl) -> RepoCard:
    with tempfile.TemporaryDirectory() as directory:
        path = api.hf_hub_download(
            repository.repo_id, CARD_FILENAME, repo_type=repository.repo_type, cache_dir=directory
        )
        return RepoCard(Path(path).read_text(encoding="utf-8-sig"))


def _format_http_error(error: HfHubHTTPError) -> str:
    """Return the status code, any server message, and a login hint for 401 and 403."""
    status = error.response.status_code
    reason = f"with status {status}"
    if error.server_message:
        reason += f' and message "{error.server_message}"'
    if status in (401, 403):
        reason += ": log in with `hf auth login`, using a token with write access"
    return reason
