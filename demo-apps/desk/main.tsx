/** The invoice desk: its providers, and its routes, each of which loads on first use. */
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { createBrowserRouter } from "react-router";
import { RouterProvider } from "react-router/dom";
import { TabwireProvider } from "tabwire/react";
import config from "/config.js";
import { LanguageProvider } from "./language";
import { Missing, Shell } from "./shell";
import { UserProvider, useUser } from "./users";

const router = createBrowserRouter([
  {
    path: "/desk",
    Component: Shell,
    hydrateFallbackElement: <div className="loading" />,
    children: [
      {
        errorElement: <Missing text="routeFailed" />,
        children: [
          { index: true, lazy: () => import("./routes/overview") },
          { path: "invoices", lazy: () => import("./routes/invoices") },
          { path: "invoices/:id", lazy: () => import("./routes/invoice") },
          { path: "assistant", lazy: () => import("./routes/assistant") },
          { path: "*", element: <Missing text="noSuchPage" /> },
        ],
      },
    ],
  },
]);

function Desk() {
  return (
    <TabwireProvider name="desk" title="Invoice desk" hub={config.hub} token={useUser().token}>
      <RouterProvider router={router} />
    </TabwireProvider>
  );
}

createRoot(document.querySelector("#desk") ?? document.body).render(
  <StrictMode>
    <LanguageProvider>
      <UserProvider>
        <Desk />
      </UserProvider>
    </LanguageProvider>
  </StrictMode>,
);
