// The page that ops answers with when a request for the console has no credentials.
import "../styles/base.css";
import "../styles/sign-in.css";
import { getStoredToken, signIn, takeLinkToken } from "./token";

function getElement<Name extends keyof HTMLElementTagNameMap>(name: Name): HTMLElementTagNameMap[Name] {
  const element = document.querySelector(name);
  if (element === null) throw new Error(`the page has no ${name}`);
  return element;
}

function showForm(errorMessage: string): void {
  getElement("main").hidden = false;
  getElement("p").textContent = errorMessage;
  getElement("input").focus();
  getElement("input").select();
}

async function submitToken(token: string | null): Promise<void> {
  const errorMessage = token === null ? "" : await signIn(token.trim());
  if (errorMessage === null) location.reload();
  else showForm(errorMessage);
}

getElement("form").addEventListener("submit", (event) => {
  event.preventDefault();
  void submitToken(getElement("input").value);
});
addEventListener("hashchange", () => void submitToken(takeLinkToken()));
void submitToken(takeLinkToken() ?? getStoredToken());
