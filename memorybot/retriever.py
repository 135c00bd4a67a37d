"""The hybrid search as a LangChain retriever."""

from collections.abc import Callable

from langchain_core.callbacks import CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever

from memorybot.types import Passage


class Retriever(BaseRetriever):
    search: Callable[[str], list[Passage]]

    def _get_relevant_documents(self, query: str, *, run_manager: CallbackManagerForRetrieverRun) -> list[Document]:
        fields = ("source", "location", "score")
        return [
            Document(one.text, id=str(one.id), metadata={name: getattr(one, name) for name in fields})
            for one in self.search(query)
        ]
