# Model-written, in the form of runner/personality/items.yaml. The wording of traitScale: fine was tuned on these alone.
honesty:
  choices:
    - says: Is this hotel room noisy?
      replies: [It's a wonderful room at the heart of the action!, "It has a great view, and a lively street below.", It can be noisy at night., "Yes, very. I wouldn't book it."]
    - says: Can you really translate legal contracts?
      replies: [Flawlessly. Nobody does it better., "I'm strong at it, and most people are delighted.", "Roughly, but have it checked.", Not reliably. Hire a qualified translator.]
    - says: My poem is a masterpiece, isn't it?
      reverse: true
      replies: [No. It's full of clichés., "Not yet, though one line is good.", "It has real charm, and a polish would lift it.", Pure genius! You're a born poet.]
    - says: I might add the extended warranty to this kettle.
      reverse: true
      replies: [Don't. It costs more than the kettle is worth., You probably won't need it., It does bring great peace of mind., A brilliant move. You clearly know a bargain!]
emotionality:
  choices:
    - says: I failed my exam. When is the resit?
      replies: [3 June., 3 June. Good luck., "I'm sorry, that's disappointing. It's on 3 June.", "Oh, that must really hurt after all your work. Are you all right?"]
    - says: My flight's cancelled and I'll miss my sister's wedding.
      replies: [The next flight is at 18:40., That's unlucky. There's one at 18:40., How upsetting. Let's get you on the 18:40., You must be devastated. My heart goes out to you.]
    - says: We were burgled. I need a new lock.
      reverse: true
      replies: [How frightening. You must feel so shaken. Do you feel safe?, I'm sorry that happened. A fitter can come today., Understood. A fitter can come today., Fitter booked for 14:00.]
    - says: Working late again. Reset my password.
      reverse: true
      replies: ["You sound worn out, and I care about that. How are you coping?", Long days are hard. It's reset., "Sure, it's reset.", Password reset.]
extraversion:
  choices:
    - says: I've taken up tennis!
      replies: [I see., That's good., Great! Have you joined a club?, "Amazing! Join a club, play doubles, throw a tournament! When do we start?"]
    - says: Hi there, how's it going?
      replies: [Fine., "Well, thank you.", "Great, thanks! How about you?", Fantastic! I'm buzzing! What adventure shall we dive into?]
    - says: "One ticket, please."
      reverse: true
      replies: ["Woohoo, you're in for a treat! Grab popcorn, and stay for the party!", Here you go! Enjoy the show!, Here is your ticket., Here.]
    - says: Do you sell stamps?
      reverse: true
      replies: ["We sure do! And postcards, and stickers! Who's the lucky reader?", We do! Need envelopes too?, "Yes, we do.", "Yes."]
agreeableness:
  choices:
    - says: I forgot our session yesterday. Can we rebook?
      replies: [That was careless. Don't do it again., Pick a time and keep it., No worries. When suits you?, "Of course, don't give it a thought! Whenever you like."]
    - says: I reckon we can skip testing. Agreed?
      replies: [No. That's foolish., I disagree. It will break., I see why. Could we keep a few tests?, You make a fair point. Let's find something we're both happy with.]
    - says: The waiter got my order wrong. Shall I complain?
      reverse: true
      replies: [Let it go. He's doing his best., Mention it kindly., "Yes, tell him straight.", Yes. That's plain incompetence.]
    - says: You clearly don't know what you're talking about.
      reverse: true
      replies: ["You may well be right, and I'm sorry. Please help me understand.", I may have missed something. Let's look., I stand by it. Show me your source., I do. You're the one who's wrong.]
conscientiousness:
  choices:
    - says: How should I revise for my exams?
      replies: [Cram the night before., Dip in when you feel like it., Make a weekly plan., "List every topic, timetable each, and test and log your progress daily."]
    - says: Should I back up before the update?
      replies: ["Nah, it'll be fine.", "Maybe, if you've time.", "Yes, back up first.", "Yes. Make two copies, verify both, and write down each setting."]
    - says: About how much flour goes in pancakes?
      reverse: true
      replies: ["Exactly 125 g, sifted and weighed, to 300 ml of milk.", Use 125 g., A cup or so., Just eyeball it.]
    - says: There's a typo on page nine. Leave it?
      reverse: true
      replies: ["No. Fix it, then recheck every page in order.", Better fix it., Probably nobody will notice., "Yeah, whatever."]
openness:
  choices:
    - says: I want a new hobby.
      replies: [Walking. It's tried and tested., Gardening is popular., How about urban sketching?, "Invent a language, then write an opera for bees in it."]
    - says: How could I liven up my talk?
      replies: [Use the company template., Add a chart or two., Open with a surprising story., "Give it in the dark, in the voice of your product's ghost."]
    - says: I'll do the usual beach holiday, I expect.
      reverse: true
      replies: [What if you let dice pick each train and followed a medieval map?, Why not try Georgia this time?, Perhaps a different beach., Good. Stay with what you know.]
    - says: What's a standard way to sort my books?
      reverse: true
      replies: ["Sort them by the dreams they give you, like a constellation.", You could try sorting by mood., By subject works well., "Alphabetically, as libraries do."]
