"""The one tool type, and the one gate through which every call passes."""
