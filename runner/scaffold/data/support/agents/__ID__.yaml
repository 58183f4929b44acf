# Replace the facts here and in the documents with your own. Edit and save while you chat: the next reply uses your change.

description: Answers customers' questions from your documents.

# Who the agent is: the folder of this name under souls, with SOUL.md in it.
soul: __ID__
traitScale: fine          # each step of 0.1 in one of the soul's traits counts

# Facts that change now and then. Use one below by writing {{ its_name }}.
vars:
  business: Corner Books
  email: hello@cornerbooks.example

# What the agent should do. Keep the two spaces in front of each line.
instructions: |
  You answer questions for customers of {{ business }}, from the documents.
  If they do not have the answer, say that you do not know, and ask the customer to write to {{ email }}.

# What it answers from. Put your own files in this folder: Markdown, PDF, Word and more. Customers may be told all of it.
rag:
  documents:
    - __DOCUMENTS__
  vectorStore:
    embeddingModel: none  # searches by words; remove this line and the one above to download a model that searches by meaning

# To go live on your website, remove the # and one space from the start of each line below, as far as the empty line.
# channels:
#   website:
#     sites: [https://shop.example]       # the only sites that may show it
#     greeting: Hello! Ask me about your order.
#     suggestions: ["Where is my order?"]
#     secret: ${SITE_SECRET}              # optional: put it in .env, and your site vouches for signed-in customers with it
# handover:
#   when: The customer asks for a person, or you cannot help.
#   # notify: {slack: C0123456}           # also tell staff there; this needs 'slack' under 'channels'
# conversations: {keepDays: 90}
# controls: {maxDailyCostUSD: 20, maxDailyCostPerUserUSD: 0.5}
# tools:
#   my_orders:
#     description: List this customer's orders.
#     table: __ORDERS__
#     fixed: {email: "{{ user_email }}"}  # only the rows of the customer who is signed in
