"""The home folder, and the settings that the environment and the home's .env give."""

import io
import json
import os
import re
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

from memorybot.errors import SettingsError, message_too_long
from memorybot.redaction import note_keys

CHECKOUT = Path(__file__).resolve().parent.parent
OPENAI_URL = "https://api.openai.com/v1"
VARIABLES = """PROVIDER MODEL OPENAI_API_KEY OPENAI_BASE_URL GROQ_API_KEY GROQ_BASE_URL OLLAMA_BASE_URL OLLAMA_HOST
LOCAL_MODEL EMBEDDING_MODEL WINDOW_MESSAGES MAX_PROMPT_TOKENS MAX_ANSWER_TOKENS TOKENS_PER_MINUTE REQUESTS_PER_MINUTE
TOKENS_PER_DAY LOOKUPS UPKEEP MAX_FILE_MB MAX_UNPACKED_MB MAX_ARCHIVE_FILES MAX_ARCHIVE_DEPTH MAX_JSON_DEPTH MAX_PAGE_MB
MAX_READING_MB
MAX_PAGE_SECONDS MAX_SILENCE_SECONDS MAX_QUERY_SECONDS MAX_REQUEST_MB MAX_MESSAGES_PER_MINUTE TODOIST_API_TOKEN
MEMORYBOT_API_TOKEN DATABASE_URL MILVUS_URI ZILLIZ_URI MILVUS_TOKEN MILVUS_USER MILVUS_PASSWORD ELASTICSEARCH_URL
ELASTICSEARCH_API_KEY ELASTICSEARCH_CA_FILE
USE_SCALAR DOCS_DIR VECTOR_STORE_BASE_DIR VECTOR_STORE_DIR MEMORY_VECTOR_STORE_DIR""".split()
_OPENAI_PROMPT_TOKENS = 100_000  # another server that speaks its protocol may have a small context
_LARGEST_NUMBER, _MOST_SECONDS = 10**12, 10**6
_BYTES_PER_TOKEN = 128  # tiktoken's longest
_SWITCH = dict.fromkeys(["on", "true", "yes", "1"], True) | dict.fromkeys(["off", "false", "no", "0"], False)


@dataclass(frozen=True)
class RateLimits:
    """Limits on the requests to the chat provider. 0 is no limit."""

    tokens_per_minute: int = 0
    requests_per_minute: int = 0
    tokens_per_day: int = 0


@dataclass(frozen=True)
class Limits:
    """The limits on input. Each is set by the variable of its name in capitals."""

    max_file_mb: float = 200
    max_unpacked_mb: float = 1_000
    max_archive_files: int = 10_000
    max_archive_depth: int = 5
    max_json_depth: int = 200
    max_page_mb: float = 20
    max_page_seconds: int = 30
    max_silence_seconds: int = 180  # a local server may need this long to load its model and read a prompt
    max_query_seconds: int = 10  # a turn is better off with keywords alone than with a long wait
    max_request_mb: float = 1
    max_messages_per_minute: int = 120
    max_reading_mb: float = 2_000


DEFAULT_LIMITS = Limits()
_DEEPEST_JSON = 1_000  # the parser recurses on the machine's own stack


@dataclass(frozen=True)
class ProviderDefaults:
    model: str
    window_messages: int = 10
    max_prompt_tokens: int = 12_000
    max_answer_tokens: int = 4_000
    rates: RateLimits = field(default_factory=RateLimits)
    lookups: int = 8


PROVIDERS = {
    "openai": ProviderDefaults("gpt-6-luna"),
    # The free plan allows 8,000 tokens a minute, and counts the answer's cap as spent: two whole turns.
    "groq": ProviderDefaults("openai/gpt-oss-20b", 4, 2_600, 1_000, RateLimits(8_000, 30, 200_000), lookups=0),
    # Ollama's default context is 4,096 tokens, and it drops what overflows without a word.
    "ollama": ProviderDefaults("llama3.2", 10, 2_600, 800, lookups=0),
    # A CPU reads a few hundred tokens a second, so a longer prompt is a longer wait.
    "local": ProviderDefaults("HuggingFaceTB/SmolLM2-360M-Instruct", 4, 2_000, 400, lookups=0),
}


@dataclass(frozen=True)
class Settings:
    home: Path
    docs_dir: Path
    stores_dir: Path
    memory_dir: Path
    default_store: str
    provider: str
    model: str
    local_model: Path | None
    embedding_model: str  # empty when the user named none
    window_messages: int
    max_prompt_tokens: int
    usual_prompt_tokens: int  # for a turn that neither points at a source nor looks anything up
    max_answer_tokens: int
    most_side_call_tokens: int  # for the reply to a side call, once its usual cap has proved too small
    lookups: int  # the most rounds of them in a turn
    rates: RateLimits
    limits: Limits
    values: Mapping[str, str] = field(repr=False)  # every variable; keys are among them

    @property
    def has_small_model(self) -> bool:
        """Whether the model is the embedded SmolLM2, which makes things up and is confused by long instructions."""
        return self.provider == "local" and self.local_model is None

    @property
    def upkeep(self) -> bool:
        """Whether a model is asked for summaries, facts and notes."""
        return _SWITCH.get(self.values.get("UPKEEP", "").lower(), not self.has_small_model)

    @property
    def uses_keywords(self) -> bool:
        return _SWITCH.get(self.values.get("USE_SCALAR", "").lower(), True)

    def check_length(self, size: int) -> None:
        """Refuse, without counting its tokens, a message that has too many bytes to fit whatever they are."""
        if size > self.longest_message:
            raise message_too_long(f"it cannot fit in {self.max_prompt_tokens:,} tokens")

    @property
    def longest_message(self) -> int:
        return _BYTES_PER_TOKEN * self.max_prompt_tokens

    @property
    def env_file(self) -> Path:
        return self.home / ".env"

    @property
    def history_file(self) -> Path:
        return self.home / ".input_history"


def find_home(home: str | os.PathLike[str] | None = None) -> Path:
    if chosen := home or os.environ.get("MEMORYBOT_HOME"):
        return Path(os.path.expanduser(chosen)).resolve()
    if (CHECKOUT / "pyproject.toml").is_file() and (CHECKOUT / ".env.example").is_file():
        return CHECKOUT
    import platformdirs

    return platformdirs.user_data_path("memorybot", appauthor=False)


def make_private_folder(folder: Path) -> Path:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except FileExistsError as error:
        error.strerror = "A file is in the place of a folder"
        raise
    return folder


def rewrite_private_file(path: Path, text: str) -> None:
    """Replace a file's text atomically, so that a kill leaves the old text or the new."""
    path = path.resolve()
    new = path.with_name(f".{path.name}.new")
    with open(new, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text.encode())
        file.flush()
        os.fsync(file.fileno())
    new.replace(path)


def load_settings(home: Path, overrides: Mapping[str, str] | None = None) -> Settings:
    """Read the settings. An override wins over the environment, which wins over .env."""
    values = _filled(read_env_file(home))
    note_keys(values)  # also those that the environment overrides
    values |= _filled(os.environ)
    values = _filled({**values, **(overrides or {})})
    # The environment is full of other programs' variables, such as SSH_KEY, which holds a path.
    note_keys({name: value for name, value in values.items() if name in VARIABLES or name.endswith("_API_KEY")})

    def path(name: str, default: str | Path) -> Path:
        return (home / os.path.expanduser(values.get(name, default))).resolve()

    provider = _provider(values)
    defaults = PROVIDERS.get(provider, ProviderDefaults(model=""))
    # The Node.js memorybot names its first store by path: db/default, or just db.
    first_store = Path(values.get("VECTOR_STORE_DIR", "default"))
    stores_dir = path("VECTOR_STORE_BASE_DIR", first_store.parent if len(first_store.parts) > 1 else "db")
    local_model = path("LOCAL_MODEL", "") if "LOCAL_MODEL" in values else None
    model = values.get("MODEL", defaults.model)
    if provider == "local" and local_model:
        model = local_model.stem
    elif provider == "local" and not model.startswith("HuggingFaceTB/SmolLM2-"):
        model = defaults.model  # MODEL is meant for a provider whose key is not set
    for name in ("UPKEEP", "USE_SCALAR"):
        if values.get(name, "on").lower() not in _SWITCH:
            raise SettingsError(f"{name} is {values[name]!r}.", "Set it to true or false, or remove it.")
    rates = _rates(values, defaults.rates)
    # The answer's cap counts against the rate limit, and has to leave room for a prompt.
    most_for_answer = rates.tokens_per_minute // 2 or sys.maxsize
    url = values.get("OPENAI_BASE_URL", OPENAI_URL)
    is_openai = provider == "openai" and (url == OPENAI_URL or re.match(r"https://([\w-]+\.)?api\.openai\.com/", url))
    most_for_prompt = _OPENAI_PROMPT_TOKENS if is_openai else defaults.max_prompt_tokens
    return Settings(
        home=home,
        docs_dir=path("DOCS_DIR", "docs"),
        stores_dir=stores_dir,
        memory_dir=path("MEMORY_VECTOR_STORE_DIR", "memory"),
        default_store="default" if (home / first_store).resolve() == stores_dir else first_store.name,
        provider=provider,
        model=model,
        local_model=local_model,
        embedding_model=values.get("EMBEDDING_MODEL", ""),
        window_messages=_number(values, "WINDOW_MESSAGES", defaults.window_messages, least=0),
        max_prompt_tokens=_number(values, "MAX_PROMPT_TOKENS", most_for_prompt),
        usual_prompt_tokens=_number(values, "MAX_PROMPT_TOKENS", defaults.max_prompt_tokens),
        lookups=_number(values, "LOOKUPS", defaults.lookups, least=0),
        max_answer_tokens=min(_number(values, "MAX_ANSWER_TOKENS", defaults.max_answer_tokens), most_for_answer),
        most_side_call_tokens=min(
            _number(values, "MAX_ANSWER_TOKENS", ProviderDefaults.max_answer_tokens), most_for_answer
        ),
        rates=rates,
        limits=_limits(values),
        values=values,
    )


def save_settings(env_file: Path, changes: Mapping[str, str]) -> None:
    """Change variables in .env, keep its other lines, and let only its owner read it."""
    import dotenv

    env_file.touch(mode=0o600)
    env_file.chmod(0o600)
    env_file.write_text(_env_text(env_file), encoding="utf-8")
    for name, value in changes.items():
        dotenv.set_key(env_file, name, value, quote_mode="auto")


def read_env_file(home: Path) -> Mapping[str, str | None]:
    if not (home / ".env").is_file():
        return {}
    import dotenv

    return dotenv.dotenv_values(stream=io.StringIO(_env_text(home / ".env")), interpolate=False)


def _env_text(env_file: Path) -> str:
    data = env_file.read_bytes()
    return data.decode(json.detect_encoding(data), errors="replace")  # PowerShell writes UTF-16


def _filled(values: Mapping[str, str | None]) -> dict[str, str]:
    return {name: value.strip() for name, value in values.items() if value and value.strip()}


def _provider(values: Mapping[str, str]) -> str:
    if "PROVIDER" in values:
        return values["PROVIDER"].lower()
    if "OPENAI_API_KEY" in values or "OPENAI_BASE_URL" in values:
        return "openai"
    return "groq" if "GROQ_API_KEY" in values else "local"


def _limits(values: Mapping[str, str]) -> Limits:
    limits = Limits(**{name: _number(values, name.upper(), usual) for name, usual in asdict(DEFAULT_LIMITS).items()})
    if limits.max_json_depth > _DEEPEST_JSON:
        raise SettingsError(f"MAX_JSON_DEPTH is {values['MAX_JSON_DEPTH']}.", f"Set it to {_DEEPEST_JSON:,} or less.")
    return limits


def _rates(values: Mapping[str, str], free_plan: RateLimits) -> RateLimits:
    """The rate limits. Setting TOKENS_PER_MINUTE also lifts the free plan's limit a day."""
    return RateLimits(
        _number(values, "TOKENS_PER_MINUTE", free_plan.tokens_per_minute, least=0),
        _number(values, "REQUESTS_PER_MINUTE", free_plan.requests_per_minute, least=0),
        _number(values, "TOKENS_PER_DAY", 0 if "TOKENS_PER_MINUTE" in values else free_plan.tokens_per_day, least=0),
    )


def _number(values: Mapping[str, str], name: str, default: int, least: int = 1) -> int:
    """A numeric setting. A huge one means no limit, and is lowered to what databases and sockets take."""
    text = values.get(name, str(default))
    digits = re.sub(r"[,_ ](?=\d{3}\b)", "", text)
    if not digits.isdecimal() or float(digits) < least:
        raise SettingsError(f"{name} is {text!r}.", f"Set it to a whole number of {least} or more, or remove it.")
    return int(min(float(digits), _MOST_SECONDS if name.endswith("_SECONDS") else _LARGEST_NUMBER))


def user_language(values: Mapping[str, str]) -> str:
    """The language of the user's locale, as a tag such as pt-BR."""
    locale = next((values[name] for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG") if name in values), "")
    tag = re.match(r"[a-z]{2,3}(_[A-Z]{2})?(?![A-Za-z])", locale)
    return tag[0].replace("_", "-") if tag else "en"
